# Sourced before the command, with the scratch folder in $shco_coverage. It has make build everything again with
# gcov's counters, which each process then writes to a folder of its own.
mkdir "$shco_coverage/bin"
for shco_name in cc gcc c++ g++; do
  shco_real=$(command -v "$shco_name") || continue
  printf '#!/bin/sh\nexec "%s" "$@" --coverage -O0 -w\n' "$shco_real" >"$shco_coverage/bin/$shco_name"
  chmod +x "$shco_coverage/bin/$shco_name"
done
export PATH="$shco_coverage/bin:$PATH" GCOV_PREFIX="$shco_coverage/counts/%p"
find "${shco_coverage%/*}" -type f \( -name '*.c' -o -name '*.cc' -o -name '*.cpp' -o -name '*.cxx' \) -exec touch {} +

shco_read_counters() {
  find "$shco_coverage/counts" -name '*.gcda' | while IFS= read -r shco_file; do
    shco_inner=${shco_file#"$shco_coverage/counts/"}
    shco_built=/${shco_inner#*/}
    ln -s "${shco_built%.gcda}.gcno" "${shco_file%.gcda}.gcno"
    gcov --json-format --stdout "$shco_file" >>"$shco_coverage/${shco_inner%%/*}.gcov"
  done
}
