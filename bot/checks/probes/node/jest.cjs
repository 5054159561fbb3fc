// Jest hands its results to this module, as its `testResultsProcessor`.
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

module.exports = (results) => {
  // Projects may share a file. Its tests are then told apart by their order, which must not vary.
  const project = ({ displayName }) => (displayName ? displayName.name || displayName : "");
  const byProject = (one, other) => project(one).localeCompare(project(other));
  for (const file of [...results.testResults].sort(byProject)) {
    if (file.testExecError) report.add("blocked", file.testFilePath, [], file.failureMessage || "");
    for (const test of file.testResults) {
      const titles = [...test.ancestorTitles, test.title];
      const message = test.failureMessages.join("\n");
      let status = STATUSES[test.status] || "skipped";
      if (status === "failed" && /\b_callCircusHook\b/.test(message)) status = "blocked";
      if (status === "passed" && test.failing) status = "skipped"; // It is expected to fail.
      report.add(status, file.testFilePath, titles, message);
    }
  }
  if (report.end(!results.wasInterrupted) && !reporterFailed) results.success = true;
  return results;
};

module.exports.attach = (program) => {
  const given = (pattern) => process.argv.some((word) => pattern.test(word));
  if (given(NOT_FOR_US)) return;
  report = begin("jest");
  const added = [`--testResultsProcessor=${__filename}`];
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
    const version = parseInt(require(join(program, "..", "..", "package.json")).version);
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
