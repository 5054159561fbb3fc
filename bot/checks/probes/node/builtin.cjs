// For `node --test`. Run as a program, it starts Node again with this file as one more reporter.
const { spawnSync } = require("child_process");
const { existsSync, rmSync, writeFileSync } = require("fs");
const { join, resolve } = require("path");
const { filesThatExited } = require("./builtin-exit.cjs");
const { PROBES, begin, messageOf, only, titlePattern } = require("./report.cjs");

const BLOCKED = ["hookFailed", "cancelledByParent"];
const LATE_ERROR = /^Error: (?:Test "(.*?)" at )?.*asynchronous activity after the test ended/;
const exitsWithZero = (parent) => join(PROBES, `zero.${parent}`);
const standsForFile = (data) => data.nesting === 0 && resolve(data.name) === data.file;

function statusOf(type, data, isFile) {
  // `t.skip()` does not end a test, which may still fail.
  const isSkipped = data.skip !== undefined && type === "test:pass";
  if (isSkipped || data.todo !== undefined) return "skipped";
  const isGroup = isFile || data.details.type === "suite";
  if (type === "test:pass") return isGroup ? null : data.expectFailure ? "skipped" : "passed";
  const why = data.details.error.failureType;
  if (why === "subtestsFailed") return null;
  return isGroup || BLOCKED.includes(why) ? "blocked" : "failed";
}

function missesThreshold({ thresholds = {}, totals }) {
  return (
    totals.coveredLinePercent < thresholds.line ||
    totals.coveredBranchPercent < thresholds.branch ||
    totals.coveredFunctionPercent < thresholds.function
  );
}

module.exports = async function* (events) {
  const report = begin("node");
  const titles = [];
  const silent = new Set(); // Files that reported no test.
  const failedFiles = new Set();
  const failedTitles = new Set();
  const lateErrors = new Map(); // Node fails a file for one only if none of its tests has failed.
  let lastFile;
  let pending = 0;
  let uncovered = false;
  let complete = false;
  // With `--test-force-exit`, Node exits after its last event and never ends the stream.
  process.once("exit", () => {
    for (const [file, message] of lateErrors) {
      if (!failedFiles.has(file)) report.add("blocked", file, [], message);
    }
    const exited = filesThatExited().filter((file) => !failedFiles.has(file));
    const cutShort = exited.some((file) => pending > 0 || silent.has(file));
    const keepGoing = report.end(complete && !cutShort);
    if (keepGoing && !uncovered) writeFileSync(exitsWithZero(process.ppid), "");
  });
  for await (const { type, data } of events) {
    if (type === "test:coverage") uncovered = !only && missesThreshold(data.summary);
    if (type === "test:plan" && data.nesting === 0) complete = true;
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:enqueue" && !standsForFile(data)) pending += 1;
    const late = type === "test:diagnostic" && data.nesting === 0 && LATE_ERROR.exec(data.message);
    if (late && !failedTitles.has(late[1])) lateErrors.set(data.file || lastFile, data.message);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const isFile = standsForFile(data);
    if (isFile) silent.add(data.file);
    else pending -= 1;
    lastFile = data.file;
    const status = statusOf(type, data, isFile);
    if (isFile && type === "test:pass") report.addEmpty(data.file);
    if (isFile && status === "blocked") failedFiles.add(data.file);
    if (!isFile && type === "test:fail") failedTitles.add(data.name);
    const path = isFile ? [] : [...titles.slice(0, data.nesting), data.name];
    if (status) report.add(status, data.file, path, messageOf(data.details.error));
  }
};

function options(words) {
  if (!process.allowedNodeEnvironmentFlags.has("--test-reporter")) return [];
  const all = [...words, ...(process.env.NODE_OPTIONS || "").split(" ")];
  const given = (pattern) => all.some((word) => pattern.test(word));
  const added = [`--test-reporter=${__filename}`, "--test-reporter-destination=stdout"];
  added.push(`--require=${join(__dirname, "builtin-exit.cjs")}`);
  // Each reporter needs a destination, once there are two.
  if (!given(/^--test-reporter(=|$)/)) added.push("--test-reporter=spec");
  if (!given(/^--test-reporter-destination/)) added.push("--test-reporter-destination=stdout");
  if (only && titlePattern() && !given(/^--test-name-pattern/)) {
    added.push(`--test-name-pattern=${titlePattern()}`);
  }
  return added;
}

if (require.main === module) {
  const words = process.argv.slice(2);
  // Where a script's name comes first, `--test` is that script's own option.
  const script = words[0] !== "--test" && !words[0].startsWith("-");
  const env = { ...process.env, GPTE_PROBES: script ? PROBES : "" };
  const added = script ? [] : options(words);
  const done = spawnSync(process.execPath, [...added, ...words], { stdio: "inherit", env });
  const zero = existsSync(exitsWithZero(process.pid));
  rmSync(exitsWithZero(process.pid), { force: true });
  process.exitCode = zero ? 0 : done.status === null ? 1 : done.status;
}
