// Writes the report of one run of a runner: a line of JSON for its start, each test and its end.
const { existsSync, fstatSync, openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { join, relative, resolve } = require("path");

const PROBES = resolve(__dirname, "..");
const ROOT = realpathSync(resolve(PROBES, "..", ".."));
const MAX_MESSAGE = 2000;
const stringify = JSON.stringify;

const keepsGoing = existsSync(join(PROBES, "keep-going"));
const onlyFile = join(PROBES, "only.json");
// From a file's path to the titles that are wanted in it, or to null for all.
const only = existsSync(onlyFile) ? JSON.parse(readFileSync(onlyFile, "utf8")) : null;

// Mocha's tests share this process, and may mock `path`, whose functions call each other.
function fromRoot(path) {
  if (!path) return "";
  return path.startsWith(`${ROOT}/`) ? path.slice(ROOT.length + 1) : relative(ROOT, resolve(path));
}

// A pattern for the wanted titles, or null if a whole file is wanted.
function titlePattern() {
  const titles = Object.values(only);
  if (titles.includes(null)) return null;
  const escape = (title) => title.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return `(${titles.flat().map(escape).join("|")})$`;
}

function messageOf(error, depth = 0) {
  if (!error || depth > 5) return "";
  const inner = [error.cause, ...(Array.isArray(error.errors) ? error.errors : [])];
  // Anything can be thrown, and not every object can be made a string.
  const text = (value) => (value && typeof value !== "object" ? String(value) : "");
  const own = `${text(error.code)} ${text(error.message) || text(error) || text(error.name)}`;
  return [own, ...inner.map((cause) => messageOf(cause, depth + 1))].join("\n");
}

// mock-fs numbers its own files, and may give one the same descriptor.
function openReport(path) {
  const descriptor = openSync(path, "w");
  const own = fstatSync(descriptor);
  return (text) => {
    const { dev, ino } = fstatSync(descriptor);
    if (dev !== own.dev || ino !== own.ino) throw new Error("The file system is mocked.");
    writeSync(descriptor, text);
  };
}

// A suite may leave mock-fs on to its end. `process.binding` is deprecated, so it comes second.
function writePastMockFs(append, text) {
  try {
    append(text);
  } catch (error) {
    const binding = process.binding("fs");
    const mocked = binding._mockedBinding;
    if (!mocked) throw error;
    delete binding._mockedBinding;
    try {
      append(text);
    } finally {
      binding._mockedBinding = mocked;
    }
  }
}

function begin(runner) {
  delete process.env.GPTE_PROBES; // A runner that a test starts is left alone.
  const name = `json.${process.pid}-${Math.random().toString(36).slice(2)}`;
  const append = openReport(join(PROBES, "reports", name));
  let unwritten = "";
  const write = (facts) => {
    unwritten += stringify(facts) + "\n";
    try {
      writePastMockFs(append, unwritten);
      unwritten = "";
    } catch (error) {
      // A test has taken the file system away. This goes out with the next line.
    }
  };
  let failed = false;
  write({ runner });
  return {
    // An `aside` marks one more failure of a test that has its result already.
    add(status, path, titles, message = "", aside = "") {
      const file = fromRoot(path);
      failed = failed || status === "failed" || status === "blocked";
      const name = [file, ...titles].filter(Boolean).join(" > ") + aside;
      const part = Boolean(aside);
      write({ name, status, file, titles, part, message: message.slice(0, MAX_MESSAGE) });
    },
    // For a file that ran without an error, and gave no test.
    addEmpty(path) {
      write({ empty: fromRoot(path) });
    },
    // Says whether the exit code is to be 0, so that the command keeps going.
    end(ended) {
      write({ ended });
      return ended && keepsGoing && (failed || Boolean(only));
    },
  };
}

module.exports = { PROBES, ROOT, begin, fromRoot, keepsGoing, messageOf, only, titlePattern };
