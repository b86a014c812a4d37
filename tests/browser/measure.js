// Times a page of `pfleet flame`: the CPU time of its main thread, up to the painted frame.
//
//   node tests/browser/measure.js FILE.html
import { pathToFileURL } from 'node:url';
import { flamePoint, launch, nextFrame } from './browser.js';

const ROUNDS = 15;

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
const session = await page.context().newCDPSession(page);
/** @type {Map<string, number[]>} */
const times = new Map();

async function threadTimeMs() {
    const { metrics } = await session.send('Performance.getMetrics');
    return 1000 * (metrics.find(({ name }) => name === 'ThreadTime')?.value ?? NaN);
}

/**
 * @param {string} name
 * @param {() => Promise<unknown>} action
 */
async function time(name, action) {
    const start = await threadTimeMs();
    await action();
    await nextFrame(page);
    await nextFrame(page);
    times.set(name, [...(times.get(name) ?? []), (await threadTimeMs()) - start]);
}

await session.send('Performance.enable');
await page.goto(pathToFileURL(process.argv[2]).href);
for (let round = 0; round < ROUNDS; round++) {
    await time('open', () => page.reload());
    const point = await flamePoint(page, 1, (round + 0.5) / ROUNDS);
    await time('point', () => page.mouse.move(...point));
    await time('zoom in', () => page.mouse.click(...point));
    await time('zoom out', () => page.keyboard.press('Escape'));
    await time('search', () => page.evaluate(() => (location.hash = 'search=a')));
    await time('reverse', () => page.evaluate(() => (location.hash = 'reverse=1')));
    await page.evaluate(() => (location.hash = ''));
}
const count = await page.evaluate(() => JSON.parse(document.scripts[0].text).self.length);
console.log(`${count} nodes; the median and the worst of ${ROUNDS} rounds, in ms of CPU`);
for (const [name, values] of times) {
    values.sort((a, b) => a - b);
    console.log(name.padEnd(10), values[ROUNDS >> 1].toFixed(1), values[ROUNDS - 1].toFixed(1));
}
await browser.close();
