// The table of course types has a column of weights for each named row of the table of sources.
function updateWeightColumns() {
  document.querySelectorAll('#sources-table td[data-field="name"] input').forEach((input, index) => {
    const name = input.value.trim();
    for (const cell of document.querySelectorAll(`#types-table [data-field="weight_${index}"]`)) {
      cell.hidden = !name;
      if (name) (cell.querySelector("label") ?? cell).textContent = name;
    }
  });
}

document.querySelector("#sources-table")?.addEventListener("input", updateWeightColumns);
updateWeightColumns();
