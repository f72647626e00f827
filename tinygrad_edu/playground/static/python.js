// The page's end of the line to a worker that runs Python.

export class Python {
  constructor(mostMemory = Number.POSITIVE_INFINITY) {
    // A worker made from a blob is held to the page's policy, so no code in it reaches another
    // host. One made from a file would be held to none.
    const boot = `import(${JSON.stringify(new URL("worker.js", import.meta.url))})
      .then(({ start }) => start(${JSON.stringify(document.body.dataset.vendor)}, ${mostMemory}))
      .then(() => ({}), (error) => ({ error: "Python did not start: " + error.message }))
      .then((reply) => postMessage({ reply: JSON.stringify(reply) }))`;
    const blob = new Blob([boot], { type: "text/javascript" });
    this.worker = new Worker(URL.createObjectURL(blob), { type: "module" });
    this.waiting = []; // replies come in the order of the requests
    this.ready = new Promise((resolve) => this.waiting.push({ resolve }));
    this.worker.addEventListener("message", ({ data }) => {
      if (data.reply) this.waiting.shift()?.resolve(JSON.parse(data.reply));
      else this.waiting[0]?.print?.(data.kind, String(data.text));
    });
  }

  // Calls a function in the module of a tab. A reply that has an `error` says what went wrong.
  async ask(tab, name, options = {}, print = null) {
    const started = await this.ready;
    if (started.error) return started;
    if (!this.worker) return { stopped: true };
    this.worker.postMessage({ request: JSON.stringify([tab, name, options]), prints: !!print });
    return new Promise((resolve) => this.waiting.push({ resolve, print }));
  }

  stop() {
    this.worker?.terminate();
    this.worker = null;
    for (const { resolve } of this.waiting.splice(0)) resolve({ stopped: true });
  }
}

// `work`, run again if it was asked for meanwhile, but only once: a drag builds up no queue.
export function latest(work) {
  let queue = Promise.resolve();
  let isWaiting = false;
  const begin = () => {
    isWaiting = false;
    return work();
  };
  return () => {
    if (!isWaiting) queue = queue.then(begin).catch(reportError);
    isWaiting = true;
  };
}

// For the Expression and Net tabs, whose HTML the page trusts. A student's code gets another.
export const python = new Python();
