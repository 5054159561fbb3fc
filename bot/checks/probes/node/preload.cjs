// Node loads this as it starts. If the program is a runner, it gets its probe.
const { realpathSync } = require("fs");
const { delimiter, join } = require("path");

const RUNNERS = [
  [/\/jest(-cli)?\/bin\/jest\.js$/, "./jest.cjs"],
  [/\/vitest\/vitest\.mjs$/, "./vitest.cjs"],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli(\.js)?)$/, "./mocha.cjs"],
];

function program() {
  try {
    return realpathSync(process.argv[1]);
  } catch (error) {
    return process.argv[1] || "";
  }
}

if (process.env.GPTE_JEST) require("./jest-hooks.cjs").attach();

if (process.env.GPTE_PROBES) {
  const path = program();
  const runner = RUNNERS.find(([pattern]) => pattern.test(path));
  if (runner) {
    require(runner[1]).attach(path);
  } else {
    // It may be a package manager, whose scripts must meet the shims too.
    process.env.PATH = join(process.env.GPTE_PROBES, "bin") + delimiter + process.env.PATH;
  }
}
