# Sourced by the shell that then runs the failed command, which reaches a program through any make, script or runner.
# LD_PRELOAD cannot hold a path with a space, as the project's may have.
shco_tools=$(mktemp -d /tmp/shco-detail.XXXXXX)
cp "$SHCO_PROBES/backtrace.sh" "$shco_tools"
printf '%s\n' "$PATH" >"$shco_tools/path"

# Whatever is compiled gets line numbers, though a build file sets its own flags. gcc looks for cc1 in COMPILER_PATH.
cat >"$shco_tools/cc1" <<'END'
#!/bin/sh
unset COMPILER_PATH
exec "$("$COLLECT_GCC" -print-prog-name="${0##*/}")" "$@" -g
END
chmod +x "$shco_tools/cc1"
cp "$shco_tools/cc1" "$shco_tools/cc1plus"

if cc -shared -fPIC -DTOOLS="\"$shco_tools\"" -o "$shco_tools/on_signal.so" "$SHCO_PROBES/on_signal.c" -ldl 2>/dev/null; then
  export LD_PRELOAD="$shco_tools/on_signal.so${LD_PRELOAD:+:$LD_PRELOAD}" COMPILER_PATH="$shco_tools"
  export CCC_OVERRIDE_OPTIONS='#+-g' ASAN_OPTIONS="verify_asan_link_order=0:${ASAN_OPTIONS-}" CCACHE_DISABLE=1
  trap 'cat "$shco_tools/backtraces" 2>/dev/null' EXIT
fi
