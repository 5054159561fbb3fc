// Listens to Mocha's runner, whichever reporter the project has chosen.
const { EventEmitter } = require("events");
const { begin, fromRoot, keepsGoing, messageOf, only } = require("./report.cjs");

const UNCAUGHT = "Uncaught error outside test suite";

function prepare(suite) {
  if (keepsGoing) suite.bail(false);
  if (only) {
    suite.tests = suite.tests.filter((test) => {
      const titles = only[fromRoot(test.file)];
      return titles === null || (titles || []).includes(test.title);
    });
  }
  suite.suites.forEach(prepare);
}

// A suite that sets `bail` for itself stops in its worker, out of our reach. Mocha would then also
// drop whichever other files have not ended yet, and those differ from run to run.
function keepWorkersGoing(pool, onBail) {
  const run = pool.run.bind(pool);
  pool.run = async (file, options) => {
    const result = await run(file, { ...options, bail: false });
    for (const { data } of result.events) {
      if (!data || !data._bail) continue;
      data._bail = false;
      if (result.failureCount) onBail();
    }
    return result;
  };
}

// With `--parallel`, workers load the files, and get their options afresh.
function prepareWorkers(runner, onBail) {
  const create = runner._createFileRunner;
  runner._createFileRunner = (pool, options) => {
    if (keepsGoing) keepWorkersGoing(pool, onBail);
    const run = create.call(runner, pool, options);
    return (file) => (!only || fromRoot(file) in only ? run(file) : undefined);
  };
}

function listen(runner) {
  const report = begin("mocha");
  const reported = new Set();
  const add = (status, test, error) => {
    const file = test.file || (test.parent && test.parent.file);
    const id = test.__mocha_id__ || test; // A worker sends a copy with each event.
    const aside = status === "failed" && reported.has(id) ? " (after its end)" : "";
    reported.add(id);
    report.add(status, file, test.titlePath(), messageOf(error), aside);
  };
  prepare(runner.suite);
  let workerBailed = false;
  if (runner._createFileRunner) prepareWorkers(runner, () => (workerBailed = true));
  // A dry run calls each test passed, and runs none.
  const isDry = runner._opts && runner._opts.dryRun;
  runner.on("pass", (test) => add(isDry ? "skipped" : "passed", test));
  runner.on("pending", (test) => add("skipped", test));
  runner.on("fail", (test, error) => {
    // A worker's file that does not load comes as a test of this title.
    if (test.file && test.title === UNCAUGHT) report.add("blocked", test.file, [], messageOf(error));
    else add(test.type === "hook" ? "blocked" : "failed", test, error);
  });
  // Ahead of the listener that makes an exit code of the number of failures.
  runner.prependOnceListener("end", () => {
    const bailed = runner._state === "BAILED" || (runner.failures > 0 && runner.suite.bail());
    if (report.end(!bailed && !workerBailed && !runner._abort)) runner.failures = 0;
  });
}

// Mocha's files move between versions, but its runner has always announced its start this way.
exports.attach = () => {
  const emit = EventEmitter.prototype.emit;
  EventEmitter.prototype.emit = function (event, ...rest) {
    if (event === "start" && this.suite && this.suite.root) {
      EventEmitter.prototype.emit = emit;
      listen(this);
    }
    return emit.call(this, event, ...rest);
  };
};
