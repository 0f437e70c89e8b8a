"""The first rung: fixes that need no model. A rule reads the error and the project, and changes nothing."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from copilot.fixes.fix import Fix
from copilot.fixes.rules import (
    build_files,
    dependencies,
    flags,
    git,
    import_cycle,
    imports,
    mechanical_edits,
    out_of_date,
    paths,
    programs,
    project_state,
    subcommands,
)
from copilot.fixes.situation import Situation

Rule = Callable[[Situation], Iterator[Fix]]

# The surer explanations come first: a program that is in the venv is no typo, however near another one is.
RULES: tuple[Rule, ...] = (
    programs.pasted_prompt,
    programs.typographic_characters,
    programs.spaces_in_an_assignment,
    dependencies.venv_not_active,
    programs.local_program,
    programs.program_under_another_name,
    dependencies.python_packages_missing,
    programs.missing_space,
    programs.mistyped_program,
    programs.not_executable,
    mechanical_edits.windows_line_ends,
    programs.wrong_shell,
    git.word_from_another_tool,
    git.mistyped_git_subcommand,
    git.unquoted_message,
    git.mistyped_branch,
    git.branch_exists_already,
    git.no_upstream,
    git.local_edits_in_the_way,
    git.diverged,
    git.nothing_staged,
    subcommands.mistyped_make_target,
    subcommands.mistyped_script,
    subcommands.mistyped_subcommand,
    paths.wrong_directory,
    paths.cmake_not_configured,
    git.submodules_not_set_up,
    dependencies.node_packages_missing,
    out_of_date.venv_without_its_python,
    out_of_date.cargo_lock_behind,
    out_of_date.abandoned_git_lock,
    flags.missing_flag,
    flags.missing_at_link_time,
    flags.language_standard,
    flags.include_folder,
    flags.java_class_path,
    flags.java_source_path,
    flags.tar_compression,
    subcommands.name_from_the_error,
    subcommands.mistyped_long_option,
    subcommands.one_dash_for_two,
    flags.cargo_needs_a_choice,
    project_state.step_named_by_the_error,
    project_state.settings_not_copied,
    project_state.env_file_not_loaded,
    project_state.stale_cmake_cache,
    project_state.stale_build_products,
    project_state.migrations_pending,
    paths.unquoted_path,
    paths.mistyped_path,
    paths.missing_output_directory,
    paths.file_is_elsewhere,
    dependencies.mistyped_module,
    dependencies.module_outside_the_path,
    paths.reads_from_another_folder,
    project_state.not_generated_yet,
    paths.missing_directory,
    paths.missing_database_directory,
    git.branch_not_fetched,
    out_of_date.submodule_behind,
    out_of_date.node_packages_behind,
    out_of_date.generated_code_behind,
    mechanical_edits.spaces_for_a_tab,
    mechanical_edits.json_commas,
    mechanical_edits.counting_from_zero_under_errexit,
    build_files.makefile_does_not_link,
    build_files.cmake_does_not_link,
    imports.import_named_by_the_compiler,
    imports.java_class_not_imported,
    imports.python_module_not_imported,
    imports.relative_import_misspelt,
    import_cycle.circular_import,
)


def fixes_for(situation: Situation) -> Iterator[Fix]:
    for rule in RULES:
        # Names from a log can be too long for a path, or lead into a folder that cannot be read.
        with suppress(OSError, ValueError):
            yield from rule(situation)
