// What both pages use.

const $ = (id) => document.getElementById(id);
const payload = JSON.parse($("payload").textContent);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Put text on the clipboard, and say so on the button. */
function copyText(text, button) {
  const supply = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", supply);
  // Unlike the clipboard interface, this also works in a notebook's sandboxed frame.
  button.textContent = document.execCommand("copy") ? "Copied" : "Select the text to copy it";
  removeEventListener("copy", supply);
}
