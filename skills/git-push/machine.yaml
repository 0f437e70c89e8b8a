format: 1
timeout_s: 900
cost: {seconds: 3, network: true}
applies: in_git()
needs: git
input:
  properties:
    remote: {type: string, pattern: '^[^-\s]\S*$', examples: [origin]}
    message: {type: string, pattern: '\S', description: "first commit every change, with this message"}
    https: {type: boolean, description: "if SSH fails, use HTTPS without asking"}
    https_url: {type: string, pattern: '^https://[^@?=\s]+$', examples: ['https://example.com/team/app.git']}
    name: {type: string, pattern: '^[^-\n][^\n]*$', description: used if git has no identity, examples: [Your Name]}
    email: {type: string, pattern: '^[^-\s]\S*@\S+$', examples: [you@example.com]}
output:
  properties:
    remote: {type: string}
    branch: {type: string}
    rebased: {type: boolean, default: false}
    over_https: {type: boolean, default: false}
summary: Pushed ${{ branch }} to ${{ remote }}${{ " over HTTPS" if over_https else "" }}.
errors:
  no_repository:
    match: not a git repository
    message: This is not a git repository.
    suggestion: Go to one, or make one with `git init`.
  no_identity:
    match: Please tell me who you are|identity unknown|unable to auto-detect email|no (email|name) was given|empty ident name
    message: git does not know your name and email.
    suggestion: Pass --name and --email, or set user.name and user.email with `git config --global`.
  detached_head:
    message: HEAD is not on a branch.
    suggestion: Make one with `git switch -c NAME`.
  no_remote:
    message: The repository has no remote ${{ input.remote or "to push to" }}.
    suggestion: Add one with `git remote add origin URL`.
  no_upstream:
    match: has no upstream branch|upstream branch of your current branch does not match|No configured push destination
    message: The branch has no upstream.
    suggestion: Pass --remote.
  refused_by_remote:
    match: \[remote rejected\]
    message: The remote refused the push.
    suggestion: Its reason is above. For a protected branch, push another and open a pull request.
  rejected:
    match: \[rejected\].*\((fetch first|non-fast-forward)\)
    message: The remote has commits that this branch lacks.
    suggestion: Run `shco pull --rebase`, and push again.
  other_branch:
    message: The remote rejected a branch other than ${{ branch }}.
    suggestion: Pass --remote, to push this branch alone.
  history_differs:
    message: Not pushed. ${{ obstacle.message }}
    suggestion: ${{ obstacle.suggestion }}
  dirty_tree:
    match: cannot pull with rebase
    message: The remote has new commits, and uncommitted changes are in the way of a rebase.
    suggestion: Commit them, or put them aside with `git stash`.
  merge_conflict:
    match: ^CONFLICT \(
    message: Your commits conflict with the remote's. Nothing was pushed.
    suggestion: Run `git pull --rebase`, resolve the conflict, and push again.
  ssh_failed:
    match: 'Permission denied \(|Host key verification failed|^ssh: |kex_exchange_identification|Connection \w+ by .* port \d+'
    message: SSH to the remote failed.
    suggestion: Check your key with `ssh-add -l`, or pass --https.
  auth_failed:
    match: 'Authentication failed|could not read (Username|Password)|returned error: 40[13]'
    message: The remote refused the login.
    suggestion: Set up a credential helper, as `gh auth setup-git` does. Never put a token in the URL.
  network_error:
    match: Could not resolve host|Connection (timed out|reset)|Failed to connect|returned error. 50[234]
    message: The remote cannot be reached.
    suggestion: Check the network, and the address in `git remote -v`.
states:
  branch:
    quiet: true
    tool: git
    with: {args: [branch, --show-current]}
    capture: {branch: .+}
    verify: {that: branch, error: detached_head}
    next: remotes
  remotes:
    quiet: true
    tool: git
    with: {args: [remote]}
    set:
      remotes: ${{ lines(result.output) }}
    next: remote
  remote:
    quiet: true
    tool: git
    with:
      args: [for-each-ref, "--format=%(push:remotename)", "refs/heads/${{ branch }}"]
    set:
      remote: ${{ input.remote or trim(result.output) or ("origin" if "origin" in remotes else remotes[0]) }}
    verify: {that: remote in remotes, error: no_remote}
    next: prepare
  prepare:
    set:
      options: []
      flags: []
      target: ${{ [input.remote, "HEAD"] if input.remote else [] }}
    next: commit
  commit:
    title: Commit
    when: input.message
    skill: git-commit
    with:
      message: ${{ input.message }}
      all: true
      name: ${{ input.name }}
      email: ${{ input.email }}
    allow: nothing_to_commit
    next: push
  push:
    title: Push
    run: git ${{ options }} push ${{ flags }} ${{ target }}
    retry: {attempts: 3, on: network_error}
    fallback:
      no_upstream:
        set:
          flags: [--set-upstream]
          target: ${{ [remote, "HEAD"] }}
        next: again
      rejected: rejection
      ssh_failed: address
  rejection:
    requires:
      # Under push.default=matching, the branch that was rejected may be another.
      that: matches(error.output, r"\[rejected\] +(\S+) +->") in [["HEAD"], [branch]]
      error: other_branch
    set:
      remote_branch: ${{ matches(error.output, r"\[rejected\] +\S+ +-> (\S+)")[0] }}
    next: compare
  compare:
    title: Compare with the remote
    run: git ${{ options }} fetch ${{ remote }} ${{ remote_branch }}
    retry: {attempts: 3, on: network_error}
    set:
      obstacle: ${{ pull_obstacle(remote, remote_branch, "push") }}
    verify: {that: not obstacle, error: history_differs}
    next: rebase
  rebase:
    title: Rebase on the remote
    run: git ${{ options }} pull --rebase --no-autostash ${{ remote }} ${{ remote_branch }}
    set: {rebased: true}
    fallback:
      merge_conflict: {title: Take the rebase back, run: git rebase --abort, next: fail}
      no_identity: {run: git rebase --abort, quiet: true, exit_codes: 128, next: identity}
    next: again
  identity:
    title: Set your identity
    skill: git-identity
    with:
      name: ${{ input.name }}
      email: ${{ input.email }}
    next: again
  address:
    quiet: true
    tool: git
    with:
      args: [remote, get-url, --push, "${{ remote }}"]
    capture:
      ssh_url: .+
      host: '^(?:ssh://)?(?:[^/]*@)?([\w.-]+)'
      path: '^(?:ssh://[^/]+/|[^/]+:/?)(.+)'
    set:
      https_url: ${{ input.https_url or "https://" + (host or "") + "/" + (path or "") }}
    next: https
  https:
    title: Push to ${{ https_url }}
    confirm: ${{ "" if input.https or input.https_url else "Use HTTPS, with your credential helper?" }}
    set:
      options: [-c, "url.${{ https_url }}.insteadOf=${{ ssh_url }}"]
      over_https: true
    next: again
