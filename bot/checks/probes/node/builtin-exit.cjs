// `node --test` gives each file a process, and takes its exit with 0 for a pass, however early.
// Loaded in those processes, this notes each file that has tests and calls `process.exit(0)`.
const { appendFileSync, existsSync, readFileSync, rmSync } = require("fs");
const { join } = require("path");
const { isMainThread } = require("worker_threads");

const FORCED_EXIT = /at process\.exit .*\n.*node:internal\/test_runner\//;
const notesFor = (runner) => join(__dirname, "..", `exits.${runner}`);

if (process.env.NODE_TEST_CONTEXT && isMainThread) {
  const file = process.argv[1];
  let ranOut = false;
  process.once("beforeExit", () => (ranOut = true));
  process.once("exit", (code) => {
    const hasTests = process.moduleLoadList.includes("NativeModule test");
    if (code !== 0 || ranOut || !hasTests || FORCED_EXIT.test(new Error().stack)) return;
    appendFileSync(notesFor(process.ppid), `${file}\n`);
  });
}

// For the runner's own process, once its files have run.
exports.filesThatExited = () => {
  const path = notesFor(process.pid);
  const files = existsSync(path) ? readFileSync(path, "utf8").trimEnd().split("\n") : [];
  rmSync(path, { force: true });
  return files;
};
