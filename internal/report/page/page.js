"use strict";
/**
 * @typedef {{name: string, state: string, details: string, log: string, groups: number[]}} Unit
 * @typedef {{name: string, state: string, statement: string, reasons: string[], about: number[], units: number[], open: boolean, file?: string, line: number, cited: string[]}} Commitment
 * @typedef {{kind: string, name: string, message: string, blocks: boolean}} Remark
 * @typedef {{ok: boolean, summary: string, saved: string, remarks: string[], regions: string[], groups: number[][], units: Unit[], commitments: Commitment[], evidence: Remark[]}} Data
 * @typedef {{title: string, items: {name: string, state?: string}[], lit: Set<number>, limit: number, filter: HTMLInputElement, heading: HTMLElement, list: HTMLElement, nodes: Map<number, HTMLElement>}} Column
 */
(() => {
  /** Lists grow by this many entries, so that the page stays quick however many there are. */
  const STEP = 100;
  const [REGIONS, UNITS, COMMITMENTS] = [0, 1, 2];
  const WORST_FIRST = ["failed", "error", "blocked", "stale", "uncovered", "unverified", "waived", "skipped", "unaffected"];

  /** @param {string} id */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  /** @type {Data} */
  const data = JSON.parse(byId("data").textContent ?? "");

  /**
   * @template {keyof HTMLElementTagNameMap} K
   * @param {K} tag
   * @param {string} className
   * @param {(Node | string)[]} children strings become text, never markup
   */
  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
  }
  /** @param {string} state */
  const badge = (state) => make("span", "state " + state, state);
  /** @param {string | undefined} state */
  const rank = (state) => WORST_FIRST.indexOf(state ?? "") >>> 0;
  /** @param {string} className @param {() => void} action @param {(Node | string)[]} children */
  function button(className, action, ...children) {
    const element = make("button", className, ...children);
    element.addEventListener("click", action);
    return element;
  }

  /** @type {Map<number, Set<number>>} */
  const known = new Map();
  /** @param {number} unit */
  function regionsOf(unit) {
    if (!known.has(unit)) known.set(unit, new Set(data.units[unit].groups.flatMap((g) => data.groups[g])));
    return /** @type {Set<number>} */ (known.get(unit));
  }
  /** @template T @param {T[]} list @param {(item: T) => boolean} test */
  const positions = (list, test) => new Set(list.flatMap((item, i) => (test(item) ? [i] : [])));
  /** What rests on a whole file rests on its regions too, and the other way round. @param {string} a @param {string} b */
  const overlap = (a, b) => a === b || a.startsWith(b + "#") || b.startsWith(a + "#");

  /** @type {[number, number] | null} */
  let picked = null;
  /** @type {Column[]} */
  const columns = [
    { title: "Regions", items: data.regions.map((name) => ({ name })) },
    { title: "Units", items: data.units },
    { title: "Commitments", items: data.commitments },
  ].map(({ title, items }) => {
    const column = { title, items, lit: new Set(), limit: STEP, filter: make("input", ""), heading: make("h3", ""), list: make("div", "nodes"), nodes: new Map() };
    column.filter.placeholder = column.filter.ariaLabel = "Filter " + title.toLowerCase();
    column.filter.addEventListener("input", draw);
    column.list.addEventListener("scroll", drawEdges);
    byId(title.toLowerCase()).append(column.heading, column.filter, column.list);
    return column;
  });

  /** @param {number} column @param {number} index @returns {Set<number>[]} what is lit in each column */
  function connected(column, index) {
    if (column === COMMITMENTS) return [new Set(data.commitments[index].about), new Set(data.commitments[index].units), new Set([index])];
    if (column === UNITS) return [regionsOf(index), new Set([index]), positions(data.commitments, (c) => c.units.includes(index))];
    const regions = positions(data.regions, (name) => overlap(name, data.regions[index]));
    const groups = positions(data.groups, (group) => group.some((r) => regions.has(r)));
    const units = positions(data.units, (u) => u.groups.some((g) => groups.has(g)));
    return [regions, units, positions(data.commitments, (c) => c.about.some((r) => regions.has(r)) || c.units.some((u) => units.has(u)))];
  }

  /** Picking the same again picks nothing. @param {number} column @param {number} index */
  function pick(column, index) {
    picked = picked?.[0] === column && picked[1] === index ? null : [column, index];
    const lit = picked ? connected(column, index) : [];
    columns.forEach((c, i) => {
      c.lit = lit[i] ?? new Set();
      c.limit = STEP;
      c.list.scrollTop = 0;
    });
    draw();
    drawOutput();
    columns[column].nodes.get(index)?.focus();
  }

  function draw() {
    columns.forEach((c, column) => {
      const words = c.filter.value.toLowerCase();
      const shown = [...positions(c.items, (item) => (item.name + " " + (item.state ?? "")).toLowerCase().includes(words))];
      shown.sort((a, b) => Number(c.lit.has(b)) - Number(c.lit.has(a)) || rank(c.items[a].state) - rank(c.items[b].state));
      c.heading.textContent = `${c.title} (${picked ? c.lit.size + " of " : ""}${c.items.length})`;
      c.nodes = new Map(shown.slice(0, c.limit).map((i) => {
        const { name, state } = c.items[i];
        const node = button("node " + (c.lit.has(i) ? "lit" : picked ? "dim" : ""), () => pick(column, i), make("span", "name", name), state ? badge(state) : "");
        node.title = name;
        node.ariaPressed = String(picked?.[0] === column && picked[1] === i);
        return [i, node];
      }));
      c.list.replaceChildren(...c.nodes.values());
      if (shown.length > c.limit) c.list.append(button("more", () => { c.limit += 5 * STEP; draw(); }, `Show more of ${shown.length}`));
    });
    drawEdges();
  }

  function drawEdges() {
    const frame = byId("graph").getBoundingClientRect();
    const [regions, units, commitments] = columns.map((c) => {
      const view = c.list.getBoundingClientRect();
      return [...c.nodes].filter(([i]) => c.lit.has(i))
        .map(([i, node]) => ({ i, left: view.left - frame.left, right: view.right - frame.left, y: node.getBoundingClientRect().top + node.offsetHeight / 2 - frame.top }))
        .filter(({ y }) => y + frame.top > view.top && y + frame.top < view.bottom);
    });
    /** @param {{right: number, y: number}} a @param {{left: number, y: number}} b */
    const curve = (a, b) => `M${a.right} ${a.y}C${(a.right + b.left) / 2} ${a.y} ${(a.right + b.left) / 2} ${b.y} ${b.left} ${b.y}`;
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("d", units.flatMap((u) => [
      ...regions.filter((r) => regionsOf(u.i).has(r.i)).map((r) => curve(r, u)),
      ...commitments.filter((c) => data.commitments[c.i].units.includes(u.i)).map((c) => curve(u, c)),
    ]).join(""));
    byId("edges").replaceChildren(path);
  }

  /** Shows the output of the lit units or, if nothing is picked, of those that do not pass. */
  function drawOutput() {
    const units = [...(picked ? columns[UNITS].lit : positions(data.units, (u) => !["passed", "skipped", "unaffected"].includes(u.state)))].map((i) => data.units[i]);
    units.sort((a, b) => rank(a.state) - rank(b.state));
    byId("output").replaceChildren(...units.slice(0, STEP / 4).map((u) => {
      const log = make("details", "", make("summary", "", "Log"), make("pre", "", u.log));
      log.open = units.length === 1;
      return make("div", "", make("pre", "", u.details), u.log ? log : "");
    }));
    if (units.length === 0 || units.length > STEP / 4) {
      byId("output").append(make("p", "quiet", (units.length ? `And ${units.length - STEP / 4} more. ` : "") + "Pick a unit to see its output."));
    }
  }

  /** @param {number} column @param {number[]} indexes @param {number} limit @returns {HTMLElement} */
  function links(column, indexes, limit = 3) {
    const { items } = columns[column];
    const first = [...indexes].sort((a, b) => rank(items[a].state) - rank(items[b].state)).slice(0, limit);
    const cell = make("td", "", ...first.map((i) => button("", () => pick(column, i), items[i].state ? badge(items[i].state ?? "") : "", " " + items[i].name)));
    if (indexes.length > limit) cell.append(button("quiet", () => cell.replaceWith(links(column, indexes, limit + STEP)), `and ${indexes.length - limit} more`));
    return cell;
  }

  /**
   * Fills a table with the first rows of a list, and a button for more.
   * @template T
   * @param {string} id @param {T[]} list @param {(item: T) => HTMLElement[]} cells
   */
  function drawRows(id, list, cells, limit = 20) {
    byId(id).replaceChildren(...list.slice(0, limit).map((item) => make("tr", "", ...cells(item))));
    if (list.length > limit) byId(id).append(make("tr", "", make("td", ""), make("td", "", button("more", () => drawRows(id, list, cells, limit + STEP), `Show more of ${list.length}`))));
  }

  const claimFilter = /** @type {HTMLInputElement} */ (byId("claim-filter"));

  /** Shows first what stands in the way, and last the requirements that nothing backs or claims. */
  function drawCommitments() {
    const words = claimFilter.value.toLowerCase();
    const weight = (/** @type {Commitment} */ c) => (c.open ? 0 : c.units.length > 0 ? 1 : 2);
    const order = [...positions(data.commitments, (c) => [c.name, c.statement].join(" ").toLowerCase().includes(words) || c.state === words)];
    order.sort((a, b) => weight(data.commitments[a]) - weight(data.commitments[b]) || rank(data.commitments[a].state) - rank(data.commitments[b].state));
    drawRows("claim-rows", order, (i) => {
      const c = data.commitments[i];
      const notes = [...c.reasons, ...(c.file ? [`${c.file}:${c.line}`] : []), ...(c.cited.length > 0 ? ["Cited at " + c.cited.join(", ")] : [])];
      const statement = make("td", "", button("", () => pick(COMMITMENTS, i), c.name), make("p", "", c.statement), ...notes.map((note) => make("p", "quiet", note)));
      return [make("td", "", badge(c.state)), statement, links(REGIONS, c.about), links(UNITS, c.units)];
    });
  }

  byId("verdict").replaceWith(make("span", "state " + (data.ok ? "passed" : "failed"), data.ok ? "everything holds" : "something does not hold"));
  byId("summary").textContent = data.summary;
  byId("saved").textContent = `Time saved by reusing receipts: ${data.saved}`;
  byId("remarks").append(...data.remarks.map((text) => make("li", "", text)));
  window.addEventListener("resize", drawEdges);
  claimFilter.addEventListener("input", drawCommitments);
  byId("claims").hidden = data.commitments.length === 0;
  byId("change").hidden = data.evidence.length === 0;
  drawRows("change-rows", data.evidence, ({ kind, name, message, blocks }) => [
    make("td", "", make("span", blocks ? "state failed" : "state", kind)),
    make("td", "", make("code", "", name), make("p", "", message), blocks ? make("p", "quiet", "This needs an approval.") : ""),
  ]);
  drawCommitments();
  draw();
  drawOutput();
})();
