// The page of TestRequirementsInABrowser.
import assert from "node:assert/strict";
import { open } from "./browser.mjs";

await open(async (page, texts) => {
  assert.deepEqual(await texts("i"), []);
  assert.deepEqual(await texts("#change-rows .state"), ["silenced", "changed-expectation", "suppression", "untested"]);
  assert.match((await texts("#change-rows tr"))[0], /test_silenced.*is now skipped.*<i>.*needs an approval/);
  assert.deepEqual(await texts("#units h3, #commitments h3"), ["Units (10002)", "Commitments (300)"]);
  assert.ok((await texts("*")).length < 3000);

  // The claim that nothing backs comes first.
  assert.match((await texts("#claim-rows tr"))[0], /^unverified.*REQ-300.*ticks/);
  await page.type("#claim-filter", "REQ-007");
  const [state, words, code, tests] = await texts("#claim-rows td");
  assert.equal(state, "verified");
  assert.match(words, /Part 7 <i>works<\/i>.*REQUIREMENTS.md:7/);
  assert.equal(code.trim(), "lib.py#part_7");
  assert.match(tests, /^passed tests:test_7.py::test_req_007_0.*and 1 more$/);
  await page.click("#claim-rows td button.quiet");
  assert.equal((await texts("#claim-rows td:last-child .state")).length, 4);

  await page.click("#claim-rows td button");
  assert.deepEqual(await texts("#regions .lit .name"), ["lib.py#part_7"]);
  await page.type("#units input", "skipped");
  assert.deepEqual(await texts("#units .name"), ["tests:test_change.py::test_silenced"]);
});
