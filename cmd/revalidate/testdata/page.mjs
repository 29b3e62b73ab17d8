// Opens the page of TestPageInABrowser. The arguments are the folder that holds puppeteer-core, the browser and the page.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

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

  assert.equal(await page.title(), "revalidate report");
  assert.deepEqual(await texts("img, b, i"), []);
  assert.match((await texts("#output")).join(), /<\/script><img src=x/);
  assert.match((await texts("#claim-rows")).join(), /verified.*It is <i>clean<\/i>.*src\/ok-0/);
  assert.deepEqual(await texts("#units h3"), ["Units (5003)"]);
  assert.ok((await texts("*")).length < 2000);

  await page.type("#regions input", "src/ok-0");
  await page.click("#regions .node");
  assert.deepEqual(await texts(".lit .name"), ["src/ok-0", "<b>lint</b>:src/ok-0", "clean"]);
  assert.equal((await page.$eval("#edges path", (e) => e.getAttribute("d"))).split("M").length, 3);
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}
