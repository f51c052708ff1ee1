// Starts the page. Its tables can be read before the timeline is loaded, and without scripts.

/** @type {Timeline | undefined} */
let timeline;

function followTheme() {
	const system = matchMedia("(prefers-color-scheme: dark)");
	/** @param {boolean} [isDark] */
	const choose = (isDark) => {
		document.documentElement.classList.toggle("dark", isDark);
		timeline?.redraw();
	};
	choose(system.matches);
	system.onchange = () => choose(system.matches);
	byId("theme").onclick = () => choose();
}

async function start() {
	followTheme();
	enlivenTables();
	const data = await loadData(byId("data").textContent ?? "");
	timeline = new Timeline(data);
	if (data.mergeCount > 1) {
		byId("notice").textContent =
			`This run has ${countWords(data.sliceCount)} slices, and a page holds ` +
			`${countWords(data.slicesMax)}, so up to ${data.mergeCount} short neighbours are shown as ` +
			"one, under the longest one's name. The tables count them all. To see each, report on " +
			"a part of the run with --time.";
	}
	for (const [id, link] of Object.entries({ kernels: linkKernels, gaps: linkGaps })) {
		const table = document.querySelector(`#${id} table`);
		if (table instanceof HTMLTableElement) link(timeline, table);
	}
}

start().catch((error) => {
	byId("notice").textContent =
		`The timeline cannot be shown: ${error}. It needs a browser of 2023 or later.`;
});
