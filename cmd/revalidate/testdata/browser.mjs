// Opens a page in a browser. The process's arguments are the folder that holds puppeteer-core, the browser and the page.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

// Calls look with the page and a function that gives the texts at a selector. The page may throw no error and load nothing.
export async function open(look) {
  const [modules, executablePath, file] = process.argv.slice(2);
  const puppeteer = createRequire(modules + "/")("puppeteer-core");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  const browser = await puppeteer.launch({ executablePath, pipe: true, args: process.getuid() === 0 ? [...args, "--no-sandbox"] : args });
  try {
    const page = await browser.newPage();
    const troubles = [];
    page.on("pageerror", (error) => troubles.push(String(error)));
    page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    const texts = (selector) => page.$$eval(selector, (all) => all.map((e) => e.textContent));
    await look(page, texts);
    assert.deepEqual(troubles, []);
  } finally {
    await browser.close();
  }
}
