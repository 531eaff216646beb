# fails.sh MESSAGE COMMAND...
#
# Succeeds if COMMAND exits with 1 and has MESSAGE on its standard error.
message=$1
shift
exec 3>&1
errors=$("$@" 2>&1 >&3)
status=$?
[[ $status == 1 && $errors == *"$message"* ]] && exit
printf 'expected exit 1 and "%s", but got exit %s and:\n%s\n' \
  "$message" $status "$errors" >&2
exit 1
