// Jest's results do not say whether a test failed or its hook, and an `await` takes the hook out of
// the stack. Loaded in each process that runs test files, this adds that to the results.
const Module = require("module");

const CIRCUS = /\/jest-circus\/(build\/)?runner\.js$/;

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.name] : [];
}

// Gives `failedHook` to a test that could not start, or whose teardown fails after the test itself.
function watching(runFile) {
  return async (globalConfig, config, environment, ...rest) => {
    const [hooks, threw] = [new Map(), new Set()];
    const own = environment.handleTestEvent;
    environment.handleTestEvent = (event, state) => {
      const { name, test, hook } = event;
      const note = (kind) => hooks.set(JSON.stringify(titlesOf(test)), kind);
      if (name === "test_retry") {
        threw.delete(test);
        note(undefined);
      }
      if (name === "test_fn_start" && test.errors.length) note("setup");
      if (name === "test_fn_failure") threw.add(test);
      if (name === "hook_failure" && hook.type === "afterEach" && threw.has(test)) note("teardown");
      return own && own.call(environment, event, state);
    };
    const result = await runFile(globalConfig, config, environment, ...rest);
    for (const test of result.testResults) {
      const hook = hooks.get(JSON.stringify([...test.ancestorTitles, test.title]));
      if (hook && test.status === "failed") test.failedHook = hook;
    }
    return result;
  };
}

exports.attach = () => {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (!CIRCUS.test(request)) return loaded;
    return watching(loaded.default || loaded);
  };
};
