// A reporter for Vitest.
const { join } = require("path");
const probe = require("./report.cjs");

const STATUSES = { pass: "passed", fail: "failed" };
const NOT_FOR_US = /^(list|bench|init|-v|--version|-h|--help)$/;
let report;
let finished = false;

function visit(path, task, titles) {
  const result = task.result || {};
  const message = (result.errors || []).map((error) => probe.messageOf(error)).join("\n");
  if (task.tasks) {
    if (message) report.add("blocked", path, titles, message);
    for (const child of task.tasks) visit(path, child, [...titles, child.name]);
    return;
  }
  let status = STATUSES[result.state] || "skipped";
  const failsIn = (hook) => status === "failed" && (result.hooks || {})[hook] === "run";
  if (failsIn("beforeEach")) status = "blocked";
  if (status === "passed" && task.fails) status = "skipped"; // It is expected to fail.
  report.add(status, path, titles, message);
  // Each try leaves its errors. With no more than one of them, the test itself did not fail.
  if (failsIn("afterEach") && result.errors.length > (result.retryCount || 0) + 1) {
    report.add("failed", path, titles, message, " (teardown)");
  }
}

// After every listener, since a runner may set its exit code in one.
function exitWithZero() {
  const emit = process.emit;
  process.emit = function (event, ...rest) {
    const heard = emit.call(this, event, ...rest);
    if (event === "exit") process.exitCode = 0;
    return heard;
  };
}

function finish(files, errors, interrupted) {
  if (finished) return; // Vitest 3 calls both of the reporter's methods.
  finished = true;
  const byProject = (one, other) => (one.projectName || "").localeCompare(other.projectName || "");
  for (const file of [...files].sort(byProject)) visit(file.filepath, file, []);
  if (!report.end(!interrupted) || errors.length) return;
  // What fails after this, such as a coverage threshold, still counts in a whole run.
  process.exitCode = 0;
  if (probe.only) exitWithZero();
}

module.exports = class {
  onInit(vitest) {
    if (probe.keepsGoing) {
      for (const { config } of [vitest, ...(vitest.projects || [])]) config.bail = 0;
    }
  }

  onTestRunEnd(modules, errors, reason) {
    finish(modules.map((module) => module.task), errors, reason === "interrupted");
  }

  // Vitest 2 and older.
  onFinished(files = [], errors = []) {
    finish(files, errors, false);
  }
};

module.exports.attach = () => {
  const words = process.argv.slice(2);
  const given = (pattern) => words.some((word) => pattern.test(word));
  if (given(NOT_FOR_US)) return;
  report = probe.begin("vitest");
  const added = [`--reporter=${join(__dirname, "vitest-reporter.mjs")}`];
  globalThis.gpteReporter = module.exports;
  if (!given(/^--reporter/)) added.push("--reporter=default");
  const files = [];
  if (probe.only) {
    // File filters add up, so with one of the command's own these would widen the run.
    if (!given(/^(?!-|run$)/)) {
      files.push(...Object.keys(probe.only).map((file) => join(probe.ROOT, file)));
    }
    if (!given(/^--passWithNoTests/)) added.push("--passWithNoTests=true");
    if (probe.titlePattern() && !given(/^(-t$|--testNamePattern)/)) {
      added.push(`--testNamePattern=${probe.titlePattern()}`);
    }
  }
  const dashes = process.argv.indexOf("--");
  process.argv.splice(dashes < 0 ? process.argv.length : dashes, 0, ...added, ...files);
};
