// The ticks of a table's rows give the numbers in the command under it.
for (const box of document.querySelectorAll(".command")) {
  const ticks = [...box.closest("figure").querySelectorAll(".tick input")];
  const write = () => {
    const numbers = ticks.filter(tick => tick.checked).map(tick => tick.value);
    box.querySelector("output").textContent = numbers.join(",");
    box.querySelector(".some").hidden = !numbers.length;
    box.querySelector(".none").hidden = numbers.length > 0;
  };
  ticks.forEach(tick => { tick.onchange = write; });
  addEventListener("pageshow", write); // by then a browser has restored the ticks of a reloaded page
}
