# check-entry.sh FILE NAME [INPUT...]
#
# Runs @NAME of FILE on each target, and matches the printed results, whole
# lines at a time, with the FileCheck prefix NAME in capitals. The sign of a
# zero is dropped, since the ops leave it open.
set -euo pipefail
file=$1 name=$2
shift 2
for target in cpu reference; do
  echo "--target=$target" >&2
  scull-run "$file" --entry="$name" --target=$target "${@/#/--input=}" |
    sed -E '/^result /d; s/-0([],]|$)/0\1/g' |
    FileCheck "$file" --check-prefix="${name^^}" --match-full-lines
done
