format: 1
timeout_s: 900
cost: {seconds: 1}
applies: in_git()
needs: git
input:
  required: [message]
  properties:
    message: {type: string, pattern: '\S', maxLength: 10000, examples: [Fix the login]}
    files: {type: array, items: {type: string, pattern: '\S'}, description: commit these alone}
    all: {type: boolean, default: false, description: "stage every change first, new files too"}
    name: {type: string, pattern: '^[^-\n][^\n]*$', description: used if git has no identity, examples: [Your Name]}
    email: {type: string, pattern: '^[^-\s]\S*@\S+$', examples: [you@example.com]}
output:
  properties:
    commit: {type: string}
summary: Committed ${{ commit[:7] }}.
errors:
  no_repository:
    match: not a git repository
    message: This is not a git repository.
    suggestion: Go to one, or make one with `git init`.
  no_identity:
    match: Please tell me who you are|identity unknown|unable to auto-detect email|no (email|name) was given|empty ident name
    message: git does not know your name and email.
    suggestion: Pass --name and --email, or set user.name and user.email with `git config --global`.
  nothing_to_commit:
    match: ^nothing (added )?to commit|^no changes added to commit
    message: Nothing is staged.
    suggestion: Pass --all, or --files.
  merge_conflict:
    match: you have unmerged files
    message: There are unresolved conflicts.
    suggestion: Resolve them, and stage those files.
  untracked_credentials:
    message: 'Not committed: ${{ join(credentials[:5]) }}${{ ", …" if credentials[5] else "" }} may hold credentials.'
    suggestion: List each in .gitignore, or `git add` by name any that belongs in the commit.
  too_many_files:
    message: There are too many untracked files to check for credentials.
    suggestion: List what is generated in .gitignore, or stage the files with `git add`.
  commit_failed:
    suggestion: The cause is in the output; a hook may have refused the commit.
states:
  conflicts:
    # Staging would mark them as resolved, markers and all.
    when: input.all or input.files
    quiet: true
    tool: git
    with:
      args: ${{ ["ls-files", "--unmerged", "--"] + (input.files or [":/"]) }}
    verify: {that: not result.output, error: merge_conflict}
    next: untracked
  untracked:
    when: input.all or input.files
    quiet: true
    tool: git
    with:
      args: ${{ ["ls-files", "-z", "--others", "--exclude-standard", "--"] + (input.files or [":/"]) }}
    set:
      credentials: ${{ credential_like(split(result.output, "\0"), input.files) }}
    verify:
      - {that: not credentials, error: untracked_credentials}
      # The tool cuts the middle out of a list of several megabytes.
      - that: not matches(result.output, r"^\[\.\.\.\]$")
        error: too_many_files
    next: stage
  stage:
    when: input.all or input.files
    run: git add --all -- ${{ input.files }}
    next: commit
  commit:
    run: git commit -m ${{ input.message }} -- ${{ input.files }}
    error: commit_failed
    fallback:
      no_identity:
        title: Set your identity
        skill: git-identity
        with:
          name: ${{ input.name }}
          email: ${{ input.email }}
        next: again
    next: identify
  identify:
    quiet: true
    tool: git
    with: {args: [rev-parse, HEAD]}
    capture: {commit: '^[0-9a-f]+$'}
