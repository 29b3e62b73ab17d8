#!/usr/bin/env node
// The `revalidate` command of the npm package. It runs the binary that npm installed for this platform.
"use strict";
const { spawn } = require("node:child_process");
const { accessSync, constants } = require("node:fs");
const { signals } = require("node:os").constants;

const onWindows = process.platform === "win32";
const name = `revalidate-cli-${process.platform}-${process.arch}`;

/**
 * Exits as revalidate does when it cannot work. A hook must not exit with 2, which blocks the agent.
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`revalidate: ${message}`);
  process.exit(process.argv[2] === "hook" ? 1 : 2);
}

/** @returns {string} the binary's path */
function findBinary() {
  try {
    const binary = require.resolve(`${name}/bin/revalidate${onWindows ? ".exe" : ""}`);
    accessSync(binary, constants.X_OK);
    return binary;
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    if (code !== "MODULE_NOT_FOUND") {
      fail(`cannot run the binary of ${name}: ${message}\n  install revalidate-cli again`);
    }
    fail(
      `the package ${name}, which has the binary, is not installed\n` +
        "  install revalidate-cli again on this machine, with its optional dependencies\n" +
        "  there are binaries for Linux, macOS and Windows, on x64 and arm64",
    );
  }
}

/**
 * Runs the binary as a child, passes signals on to it, and exits as it does.
 * @param {string} binary
 * @param {string[]} args
 */
function runAsChild(binary, args) {
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    // On Windows the console tells the child itself, and kill would give it no time to clean up.
    process.on(signal, () => onWindows || child.kill(signal));
  }
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
  child.on("exit", (code, signal) => process.exit(signal ? 128 + signals[signal] : (code ?? 2)));
}

const binary = findBinary();
const args = process.argv.slice(2);
// From Node 22.15 the binary can take this process's place, so that even SIGKILL reaches it.
if (!onWindows && "execve" in process && typeof process.execve === "function") {
  process.execve(binary, [binary, ...args], process.env);
} else {
  runAsChild(binary, args);
}
