#!/bin/sh
# Stands first on PATH under the name of a real program, and hands over to that program.
program=${0##*/}
shims=${0%/*}

# A version manager may look for the next program of this name, and must not find this one.
rest=$PATH: PATH=
while [ -n "$rest" ]; do
  folder=${rest%%:*} rest=${rest#*:}
  [ "$folder" = "$shims" ] || PATH=${PATH:+$PATH:}$folder
done
probes=${GPTE_PROBES-}
[ -n "$probes" ] || exec "$program" "$@"

keeps_going() { [ -f "$probes/keep-going" ]; }

# Runs the program, and keeps what it prints as a report. Sets $log and $code.
record() {
  log=$(mktemp "$probes/reports/$program.XXXXXX")
  unset GPTE_PROBES
  "$program" "$@" >"$log" 2>&1
  code=$?
}

count() { grep -acE "$1" "$log"; }

# Ends as the program did, or with 0 to keep going if the command in "$@" says that only tests failed.
finish() {
  printf '\ngpte: exit %s\n' "$code" >>"$log"
  if keeps_going && "$@"; then exit 0; fi
  exit "$code"
}

go_test() {
  shift
  hide='^ *(=== |--- PASS)'
  for word; do
    shift
    case $word in
      -v | -v=true | -json) hide='^gpte: exit' ;;
      -failfast) keeps_going && continue ;;
    esac
    set -- "$@" "$word"
  done
  if [ -f "$probes/only.words" ]; then
    set -- -run "^($(tr ' ' '|' <"$probes/only.words"))\$" "$@"
  fi
  # The cache does not know what a test's subprocess reads, and would give the base's result.
  record test -v -count=1 "$@"
  grep -avE "$hide" "$log"
  finish grep -aqE '^FAIL|"Action":"fail"' "$log"
}

cargo_test() {
  dashes=--
  going=
  keeps_going && going=--no-fail-fast
  for word; do
    shift
    case $word in
      -q | --quiet) continue ;; # It would print dots instead of names.
      --no-fail-fast) keeps_going && continue ;;
      --) dashes= ;;
      test | t)
        set -- "$@" "$word" $going
        going=
        continue
        ;;
    esac
    set -- "$@" "$word"
  done
  if [ -f "$probes/only.words" ]; then
    set -- "$@" $dashes $(cat "$probes/only.words")
  fi
  record "$@"
  cat "$log"
  # A program may fail with no failed test: it crashed at its end, or has a harness of its own.
  explained=$(count '^test result: FAILED')
  finish [ $((explained > 0 && explained >= $(count 'test failed.*, to rerun pass'))) = 1 ]
}

case $program in
  go)
    [ "${1-}" = test ] && go_test "$@"
    ;;
  cargo)
    for word; do
      case $word in
        test | t) cargo_test "$@" ;;
        [-+]*) ;;
        *) break ;;
      esac
    done
    ;;
  node)
    # A script may have set the variable afresh, as in `NODE_OPTIONS=--no-warnings jest`.
    case ${NODE_OPTIONS-} in
      *"$probes"*) ;;
      *) export NODE_OPTIONS="${NODE_OPTIONS-} --require \"$probes/node_modules/preload.cjs\"" ;;
    esac
    for word; do
      [ "$word" = --test ] && exec node "$probes/node_modules/builtin.cjs" "$@"
    done
    ;;
  *)
    case ${PYTHONPATH-} in
      "$probes"*) ;;
      *) export PYTHONPATH="$probes/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$program" "$@"
