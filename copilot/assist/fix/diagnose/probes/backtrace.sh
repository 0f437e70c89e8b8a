# Run by on_signal.c while the dying program waits: PID SIGNAL FRAMES, where each frame is an offset and a file.
tools=${0%/*}
read -r PATH <"$tools/path"
export PATH
# A suite in which every test crashes would otherwise start a debugger for each.
mkdir "$tools/first" 2>/dev/null || mkdir "$tools/second" 2>/dev/null || exit
exec >>"$tools/backtraces" 2>/dev/null </dev/null

by_gdb() {
  gdb -nx -q -batch -iex 'set debuginfod enabled off' -iex 'set auto-load off' -ex 'set width 0' \
    -ex 'set filename-display absolute' -ex 'thread apply all bt 40' -p "$1" |
    awk '/<signal handler called>/ { seen = 1; next } seen && !/^#/ { exit } seen'
}

by_lldb() {
  lldb -x -b -O 'settings set frame-format "#${frame.index} ${function.name-with-args}{ at ${line.file.fullpath}:${line.number}}\n"' \
    -p "$1" -o 'thread backtrace -c 40 all' |
    awk '/^\(lldb\) thread backtrace/ { begun = 1 } begun && /on_signal/ { seen = 1; next } seen && !/^[ *]*#/ { exit } seen' |
    sed 1d
}

by_addr2line() {
  printf %s "$1" | while read -r offset file; do
    addr2line -C -f -i -p -e "$file" "$offset"
  done | sed 's/^ (inlined by) //; s/ (discriminator .*//' | awk '{ print "#" NR - 1 " " $0 }'
}

frames=$(by_gdb "$1")
[ -n "$frames" ] || frames=$(by_lldb "$1")
[ -n "$frames" ] || frames=$(by_addr2line "$3")
printf '\nProgram received signal SIG%s.\n%s\n' "$(kill -l "$2")" "$frames"
