# Read by the shell just before the test command. It lets each runner that the command starts,
# however deep in a Makefile or a script, meet its probe.
#
# A probe writes one file in `reports` for each run of a runner. It takes GPTE_PROBES away while the
# tests run, so a runner that a test starts is left alone. Two files beside this one steer it:
#   keep-going   failed tests neither stop the runner nor set its exit code
#   only.json    run only these tests (`only.words` is for Go and Cargo, `only.classes` for Maven)
export GPTE_PROBES="$PWD/.git/gpte"
export PYTHONPATH="$GPTE_PROBES/python${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$GPTE_PROBES/node_modules/preload.cjs\""
for gpte_program in python python3 pytest node go cargo; do
  if command -v $gpte_program >/dev/null; then
    ln -s ../shim.sh "$GPTE_PROBES/bin/$gpte_program"
  fi
done
PATH="$GPTE_PROBES/bin:$PATH"
if [ -f "$GPTE_PROBES/keep-going" ]; then
  export MAVEN_OPTS="${MAVEN_OPTS-} -Dmaven.test.failure.ignore=true"
fi
if [ -f "$GPTE_PROBES/only.classes" ]; then
  export MAVEN_OPTS="${MAVEN_OPTS-} -Dtest=$(cat "$GPTE_PROBES/only.classes")"
  MAVEN_OPTS="$MAVEN_OPTS -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
fi
