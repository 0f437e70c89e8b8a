format: 1
timeout_s: 900
cost: {seconds: 3, network: true}
applies: in_git()
needs: git
input:
  dependentRequired: {branch: [remote]}
  properties:
    remote: {type: string, pattern: '^[^-\s]\S*$', examples: [origin]}
    branch: {type: string, pattern: '^[^-\s]\S*$', examples: [main]}
    strategy: {enum: [ff-only, rebase, merge], description: by default as git is configured}
output:
  required: [updated, new_commit, changed_files]
  properties:
    updated: {type: boolean, default: false}
    old_commit: {type: string}
    new_commit: {type: string}
    changed_files: {type: array, items: {type: string}, default: []}
    dirty_files: {type: array, items: {type: string}}
summary: >-
  ${{ "Pulled " + (old_commit or "")[:7] + ".." + new_commit[:7] + ": " + counted(len(changed_files), "file") + " changed."
  if updated else "Already up to date." }}
errors:
  no_repository:
    match: not a git repository
    message: This is not a git repository.
    suggestion: Go to one, or make one with `git init`.
  dirty_tree:
    message: 'Not pulled: there are uncommitted changes in ${{ join(dirty_files[:5]) }}${{ ", …" if dirty_files[5] else "." }}'
    suggestion: Commit them, or put them aside with `git stash`.
  unfinished:
    match: You have not concluded your|already a rebase-\w+ directory|in the middle of
    message: A merge or a rebase is still under way.
    suggestion: Finish it or abort it; `git status` says how.
  merge_conflict:
    match: ^CONFLICT \(
    message: The pull stopped at a conflict.
    suggestion: Resolve it, or take it back; `git status` says how.
  diverged:
    match: Need to specify how to reconcile|Not possible to fast-forward
    message: This branch and the remote have diverged.
    suggestion: Run `shco pull --rebase`, or `shco pull --merge`.
  history_differs:
    message: Not pulled. ${{ obstacle.message }}
    suggestion: ${{ obstacle.suggestion }}
  no_upstream:
    match: no tracking information|not currently on a branch|did not specify\s+a branch|no such ref was fetched
    message: There is no remote branch to pull from.
    suggestion: Name one, as in `shco pull origin main`.
  untracked_files:
    match: untracked working tree files would be overwritten
    message: The pull would overwrite untracked files.
    suggestion: Move the files that are listed above.
  auth_failed:
    match: Permission denied \(|Authentication failed|could not read (Username|Password)|Host key verification failed
    message: The remote refused the login.
    suggestion: Check your SSH key, or your credential helper.
  network_error:
    match: Could not resolve host|Connection (timed out|refused|reset)|Failed to connect|early EOF
    message: The remote cannot be reached.
    suggestion: Check the network, and the address in `git remote -v`.
states:
  check:
    quiet: true
    tool: git
    with: {args: [status, --porcelain, -z, --no-renames, --untracked-files=no, --ignore-submodules]}
    set:
      dirty_files: ${{ matches(result.output, r"(?s)...([^\0]+)\0") }}
    verify: {that: not dirty_files, error: dirty_tree}
    next: before
  before:
    quiet: true
    tool: git
    with: {args: [rev-parse, --verify, --quiet, HEAD]}
    # A clone of an empty repository has no commit yet.
    exit_codes: 1
    capture: {old_commit: '^[0-9a-f]+$'}
    set:
      flags: {ff-only: --ff-only, rebase: --rebase, merge: --no-rebase}
    next: fetch
  fetch:
    title: Fetch
    run: git fetch ${{ input.remote }} ${{ input.branch }}
    retry: {attempts: 2, on: network_error}
    set:
      obstacle: ${{ pull_obstacle(input.remote, input.branch, input.strategy) }}
    verify: {that: not obstacle, error: history_differs}
    next: pull
  pull:
    title: Pull
    run: git pull --no-edit --no-autostash ${{ flags[input.strategy] }} ${{ input.remote }} ${{ input.branch }}
    retry: {attempts: 2, on: network_error}
    # Under some settings git stops half-way, and still exits with 0.
    verify: {that: not git_unfinished(), error: unfinished}
    next: after
  after:
    quiet: true
    tool: git
    with: {args: [rev-parse, HEAD]}
    capture: {new_commit: '^[0-9a-f]+$'}
    set:
      updated: ${{ new_commit != old_commit }}
    next: compare
  compare:
    when: updated
    quiet: true
    tool: git
    with:
      args: >-
        ${{ ["diff-tree", "-r", "-z", "--name-only", old_commit, new_commit] if old_commit
        else ["ls-tree", "-r", "-z", "--name-only", "--full-tree", new_commit] }}
    set:
      changed_files: ${{ split(result.output, "\0") }}
