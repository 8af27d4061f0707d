// Where the first screen or a section first uses a term, the word explains itself at a tap.
{
  const meaning = document.querySelector(".meaning");
  const show = (word, text) => {
    Object.assign(meaning, { textContent: text, hidden: false });
    meaning.style.left = "0";
    const box = word.getBoundingClientRect();
    const lastLeft = document.documentElement.clientWidth - meaning.offsetWidth - 8;
    meaning.style.left = scrollX + Math.max(8, Math.min(box.left, lastLeft)) + "px";
    meaning.style.top = scrollY + box.bottom + 4 + "px";
  };
  const mark = (boxes, pattern, text) => {
    for (const node of boxes.flatMap(box => [...box.childNodes])) {
      const found = node.nodeType === Node.TEXT_NODE && pattern.exec(node.data);
      if (!found) continue;
      const word = Object.assign(document.createElement("dfn"), { tabIndex: 0 });
      const range = new Range();
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      range.surroundContents(word);
      word.onmouseenter = word.onfocus = () => show(word, text);
      word.onmouseleave = word.onblur = () => (meaning.hidden = true);
      return;
    }
  };
  const places = "p, dt, figcaption, th, table:not(.linked) td:first-child";
  const first = document.querySelectorAll(".lead > span, .opening :is(p, dt, dd > span, figcaption)");
  const sections = [...document.querySelectorAll("section")].map(each => each.querySelectorAll(places));
  for (const term of document.querySelectorAll(".terms li")) {
    const pattern = new RegExp(`(?:${term.dataset.pattern})\\w*`, "i");
    for (const boxes of [first, ...sections]) mark([...boxes], pattern, term.textContent);
  }
  addEventListener("beforeprint", () => document.querySelector(".terms")?.setAttribute("open", ""));
}
