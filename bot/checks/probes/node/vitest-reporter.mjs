// Vitest loads a reporter by its own means, apart from Node's modules.
export default globalThis.gpteReporter;
