// The page of TestPageInABrowser.
import assert from "node:assert/strict";
import { open } from "./browser.mjs";

await open(async (page, texts) => {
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
});
