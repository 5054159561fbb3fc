// Jest hands its results to this module, as its `testResultsProcessor`.
const { readFileSync } = require("fs");
const { dirname, join } = require("path");
const { begin, fromRoot, keepsGoing, only, titlePattern } = require("./report.cjs");

const STATUSES = { passed: "passed", failed: "failed" };
const NOT_FOR_US = /^--(testResultsProcessor|listTests|showConfig|clearCache|version|help)/;
let report;
let reporterFailed = false;

// A reporter fails the run, as for a coverage threshold, in a way that the results do not show.
function watchReporters(program) {
  const from = (path, name) => require.resolve(name, { paths: [dirname(path)] });
  const { BaseReporter } = require(from(from(program, "@jest/core"), "@jest/reporters"));
  const getLastError = BaseReporter.prototype.getLastError;
  BaseReporter.prototype.getLastError = function () {
    const error = getLastError.call(this);
    reporterFailed = reporterFailed || Boolean(error);
    return error;
  };
}

// In versions 28 and 29, a result does not tell of `test.failing`. The line that declares it does.
function expectedToFail(path) {
  let lines;
  return ({ failing, location }) => {
    if (failing !== undefined || !location) return Boolean(failing);
    try {
      lines = lines || readFileSync(path, "utf8").split("\n");
    } catch (error) {
      return false; // The file was made for this run only.
    }
    // A row of `.each` is placed at the bracket that closes its table.
    const closer = /^(\s*)[\])`]/.exec(lines[location.line - 1]);
    const opens = (line) => !closer || line.search(/\S/) === closer[1].length;
    const head = lines.slice(0, location.line - Boolean(closer)).reverse().find(opens);
    return /^[\s\w.]*\.failing\b/.test(head);
  };
}

// A refused connection to `localhost` has no message, and only its code tells of it. A copy of the
// error has just the fields that a worker would send.
function codesOf({ failureDetails = [] }) {
  const codes = failureDetails.map((error) => ({ ...error }).code);
  return codes.filter((code) => typeof code === "string");
}

module.exports = (results) => {
  // Projects may share a file. Its tests are then told apart by their order, which must not vary.
  const project = ({ displayName }) => (displayName ? displayName.name || displayName : "");
  const byProject = (one, other) => project(one).localeCompare(project(other));
  for (const file of [...results.testResults].sort(byProject)) {
    if (file.testExecError) report.add("blocked", file.testFilePath, [], file.failureMessage || "");
    const isExpectedToFail = expectedToFail(file.testFilePath);
    for (const test of file.testResults) {
      const titles = [...test.ancestorTitles, test.title];
      const message = test.failureMessages.join("\n");
      let status = STATUSES[test.status] || "skipped";
      if (test.failedHook === "setup") status = "blocked";
      if (status === "passed" && isExpectedToFail(test)) status = "skipped";
      // The same failure has another stack in a worker than in Jest's own process.
      const error = [...codesOf(test), message.replace(/\n +at .*/g, "")].join(" ");
      report.add(status, file.testFilePath, titles, error);
      if (test.failedHook === "teardown") {
        report.add("failed", file.testFilePath, titles, error, " (teardown)");
      }
    }
  }
  if (report.end(!results.wasInterrupted) && !reporterFailed) results.success = true;
  return results;
};

module.exports.attach = (program) => {
  const given = (pattern) => process.argv.some((word) => pattern.test(word));
  if (given(NOT_FOR_US)) return;
  report = begin("jest");
  require("./jest-hooks.cjs").attach();
  process.env.GPTE_JEST = "1"; // Its workers do the same as they start.
  const added = [`--testResultsProcessor=${__filename}`];
  const version = parseInt(require(join(program, "..", "..", "package.json")).version);
  if ([28, 29].includes(version) && !given(/^--(no-)?test-?location/i)) {
    added.push("--testLocationInResults=true");
  }
  if (keepsGoing) {
    const isBail = (word) => /^(-b|--bail(=.*)?)$/.test(word || "");
    const isItsCount = (word, index) => /^\d+$/.test(word) && isBail(process.argv[index - 1]);
    process.argv = process.argv.filter((word, index) => !isBail(word) && !isItsCount(word, index));
    added.push(`--bail=${Number.MAX_SAFE_INTEGER}`); // The config would override a 0.
  }
  if (keepsGoing && !only) {
    try {
      watchReporters(program);
    } catch (error) {
      reporterFailed = true; // It cannot be known, so Jest's own exit code stands.
    }
  }
  if (only && !given(/^(-t$|--testNamePattern|--filter)/)) {
    module.exports.filter = (paths) => {
      const wanted = paths.filter((path) => fromRoot(path) in only);
      return { filtered: version < 30 ? wanted.map((test) => ({ test })) : wanted };
    };
    added.push(`--filter=${join(__dirname, "jest-filter.cjs")}`);
    if (!given(/^--passWithNoTests/)) added.push("--passWithNoTests=true");
    if (titlePattern()) added.push(`--testNamePattern=${titlePattern()}`);
  }
  process.argv.splice(2, 0, ...added);
};
