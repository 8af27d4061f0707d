// One vehicle's day, or one duty, as a table to read and print.
function showList(box, gantt, name) {
  const list = box.querySelector(".list"), rows = gantt.lists.get(name);
  list.hidden = !rows;
  box.querySelector("[name=list]").value = rows ? name : "";
  if (!rows) return;
  list.querySelector("b").textContent = `The day of ${gantt.owner} ${name}`;
  const filled = cells => cells.filter((_, column) => rows.some(row => row[column]));
  // Users' text in the cells is already escaped.
  const line = (tag, cells) => `<tr>${filled(cells).map(cell => `<${tag}>${cell}</${tag}>`).join("")}</tr>`;
  list.querySelector("table").innerHTML = `<thead>${line("th", gantt.header)}</thead>${rows.map(row => line("td", row)).join("")}`;
}

// The page's title and the list go on paper, and nothing else.
function printList(box) {
  const list = box.querySelector(".list");
  list.classList.add("printing");
  addEventListener("afterprint", () => list.classList.remove("printing"), { once: true });
  print();
}
