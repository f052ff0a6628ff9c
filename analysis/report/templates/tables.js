/** Sorting a table by the heading that is clicked. Cells without a value stay last. */

/** @param {HTMLTableCellElement} heading */
function sortBy(heading) {
  const table = /** @type {HTMLTableElement} */ (heading.closest("table"));
  const rows = [...table.tBodies[0].rows];
  const numeric = "value" in rows[0].cells[heading.cellIndex].dataset;
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
  for (const other of table.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  const sign = ascending ? 1 : -1;
  rows.sort((...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
    if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
    return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || sign * (x - y) || 0;
  });
  table.tBodies[0].append(...rows);
}

for (const table of document.querySelectorAll("table")) {
  if (!table.classList.contains("sortable")) continue;
  for (const heading of table.rows[0].cells) heading.onclick = () => sortBy(heading);
}
