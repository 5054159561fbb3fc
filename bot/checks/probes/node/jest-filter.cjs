// Jest's `--filter` takes a module of its own.
module.exports = (paths) => require("./jest.cjs").filter(paths);
