// `node --test` gives each file a process. It takes an exit with 0 for a pass, however early, and
// says nothing of a crash once a test of that file has failed.
// Loaded in those processes, this notes each file as it starts, and again if it comes to its end.
const { appendFileSync, existsSync, readFileSync, rmSync } = require("fs");
const { join } = require("path");
const { isMainThread } = require("worker_threads");

const FORCED_EXIT = /at process\.exit .*\n.*node:internal\/test_runner\//;
const notesFor = (runner) => join(__dirname, "..", `exits.${runner}`);

if (process.env.NODE_TEST_CONTEXT && isMainThread) {
  const [path, file] = [notesFor(process.ppid), process.argv[1]];
  const note = (mark) => {
    try {
      appendFileSync(path, `${mark}${file}\n`);
    } catch (error) {
      // A test may have taken the file system away, and must not fail for that.
    }
  };
  let ranOut = false;
  note("+");
  process.once("beforeExit", () => (ranOut = true));
  process.once("exit", () => {
    const hasTests = process.moduleLoadList.includes("NativeModule test");
    if (ranOut || !hasTests || FORCED_EXIT.test(new Error().stack)) note("-");
  });
}

// For the runner's own process, once its files have run: those that exited or were killed.
exports.filesThatExited = () => {
  const path = notesFor(process.pid);
  const notes = new Set(existsSync(path) ? readFileSync(path, "utf8").split("\n") : []);
  rmSync(path, { force: true });
  const begun = [...notes].filter((note) => note.startsWith("+")).map((note) => note.slice(1));
  return begun.filter((file) => !notes.has(`-${file}`));
};
