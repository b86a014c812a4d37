// The UI of `pfleet web`. tests/e2e/full/browser.bats gives each scenario its data.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { checkNamesakes, flamePoint, nextFrame, runScenario, sees, seesBox } from './browser.js';

/** @import { Page } from 'playwright-core' */

const SCRIPT = "</script><script>alert('1')</script>";

/**
 * Drags across the timeline, between two shares of its width.
 * @param {Page} page
 * @param {number} from
 * @param {number} to
 */
async function drag(page, from, to) {
    const plot = await page.locator('.plot').boundingBox();
    assert.ok(plot);
    await page.mouse.move(plot.x + from * plot.width, plot.y + 10);
    await page.mouse.down();
    await page.mouse.move(plot.x + to * plot.width, plot.y + 10, { steps: 3 });
    await page.mouse.up();
}

/**
 * @param {Page} page
 * @param {string} name
 */
function openTab(page, name) {
    return page.getByRole('link', { name, exact: true }).click();
}

/**
 * @param {Page} page
 * @param {string} label
 * @param {string} value
 */
async function enter(page, label, value) {
    const input = page.locator(`input[aria-label="${label}"]`);
    await input.fill(value);
    await input.press('Enter');
}

/**
 * Gives the page's command to a shell, and returns its JSON.
 * @param {Page} page
 */
async function runCommand(page) {
    const command = await page.locator('#command').textContent();
    return JSON.parse(execFileSync('sh', ['-c', `${command} --json`], { encoding: 'utf8' }));
}

/**
 * A tab of another browser, which has never signed in, and the token for it.
 * @param {Page} page
 */
async function openStranger(page) {
    const context = await page.context().browser()?.newContext();
    assert.ok(context);
    const token = new URL(process.argv[3]).searchParams.get('token') ?? '';
    return { stranger: await context.newPage(), token };
}

/**
 * Follows the link in a row, and expects so many samples on the page and from its command.
 * @param {Page} page
 * @param {string} state of the page with the link
 * @param {RegExp} row
 * @param {number} samples
 */
async function followRow(page, state, row, samples) {
    await page.goto(new URL(`#${state}`, page.url()).href);
    await page.locator('tr', { hasText: row }).getByRole('link').last().click();
    if (state === 'view=hosts' && page.url().includes('view=hosts')) {
        await openTab(page, 'Flame graph');
    }
    await page.locator('canvas').waitFor();
    await sees(page, '.facts span', new RegExp(`^${samples} samples of`));
    assert.equal((await runCommand(page)).samples, samples);
}

await runScenario({
    async signIn(page) {
        await enter(page, 'Host', 'db1');
        await openTab(page, 'Functions');
        await sees(page, 'tr', 'ExecScan');
        const { stranger, token } = await openStranger(page);
        assert.ok(token && !page.url().includes(token));

        await stranger.goto(page.url());
        await sees(stranger, 'h1', 'Sign in');
        assert.doesNotMatch(await stranger.locator('body').innerText(), /db1|pfleet\.db|Refresh/);
        await enter(stranger, 'Token', 'wrong 日本');
        await sees(stranger, '[role=alert]', 'not this server’s token');
        await enter(stranger, 'Token', token);
        await sees(stranger, 'tr', /80\.00%.*ExecScan/);
        assert.equal(stranger.url(), page.url());

        // An earlier start's address does not sign it out. A token that has lapsed does.
        await stranger.goto(page.url().replace('#', '?token=0123456789abcdef#'));
        await sees(stranger, 'tr', /80\.00%.*ExecScan/);
        await stranger.evaluate(() => localStorage.setItem('pfleet-token', 'lapsed'));
        await stranger.getByRole('button', { name: 'Refresh' }).click();
        await enter(stranger, 'Token', process.argv[3]);
        await sees(stranger, '#view[aria-busy=false] tr', /80\.00%.*ExecScan/);
    },

    async otherTabs(page) {
        const { stranger, token } = await openStranger(page);
        await stranger.goto(new URL('api/hosts?host=db1', page.url()).href);
        await sees(stranger, 'h1', 'Sign in');
        const second = await stranger.context().newPage();
        await second.goto(process.argv[3]);
        await sees(stranger, 'pre', '"host": "db1"');

        const neighbour = createServer(({ headers }, response) =>
            response.end(JSON.stringify(headers)),
        );
        await once(neighbour.listen(0, '127.0.0.1').unref(), 'listening');
        const { port } = /** @type {{port: number}} */ (neighbour.address());
        await second.goto(`http://127.0.0.1:${port}/`);
        const seen = await second.evaluate(
            () => document.body.innerText + JSON.stringify(localStorage),
        );
        assert.ok(seen.includes('user-agent') && !seen.includes(token), seen);
    },

    async events(page) {
        const menu = page.getByRole('combobox', { name: 'Event' });
        await sees(page, '.facts', 'samples of cpu-clock');
        await drag(page, 0.53, 0.97);
        await sees(page, '.facts', /22:15:00 to.*3\.6K samples of cpu-clock[^:]/);
        await openTab(page, 'Functions');
        await sees(page, 'tr', /100\.00%.*serve/);
        await openTab(page, 'Compare');
        await sees(page, '.total', 'cpu-clock: 0.100 cores → 0.0100 cores');
        await openTab(page, 'Outliers');
        await sees(page, '#view .message', 'No host stands out');
        await sees(page, '#view', /could have shown [+×][\d.]+%? in a host's load/);
        assert.equal((await runCommand(page)).event, 'cpu-clock');
        assert.equal(await menu.locator(':checked').textContent(), 'cpu-clock');

        await openTab(page, 'Flame graph');
        await enter(page, 'Host', 'db1');
        await sees(page, '#view .message', /no samples of 'cpu-clock'.*it has cpu-clock:u/);
        await sees(page, '#timeline .message', "no samples of 'cpu-clock'");
        await menu.selectOption('cpu-clock:u');
        await sees(page, '.facts', 'samples of cpu-clock:u');
        await sees(page, '.readout', 'cpu-clock:u, highest bar');

        // The event is chosen while the user is typing.
        /** @type {Promise<import('playwright-core').Route>} */
        const held = new Promise((hold) => page.route(/sort=time/, hold, { times: 1 }));
        await page.getByRole('link', { name: 'pfleet' }).click();
        const timeline = await held;
        await page.getByLabel('Command', { exact: true }).fill('sho');
        await timeline.continue();
        await sees(page, '.facts', '7 hosts');
        assert.equal(await page.getByLabel('Command', { exact: true }).inputValue(), 'sho');
    },

    namesakes: (page) =>
        checkNamesakes(page, async () => {
            await page.getByRole('button', { name: 'Refresh' }).click();
            await page.locator('#view[aria-busy=false]').waitFor();
        }),

    async links(page) {
        await sees(page, '.facts', '800 samples');
        await followRow(page, 'view=functions', /\(\*Cart/, 16);
        await followRow(page, 'view=functions', /operator\*$/, 1);
        await followRow(page, 'view=functions', /operator,$/, 3);
        await followRow(page, 'view=functions', /unknown.*checksum/, 50);
        await followRow(page, 'view=functions&children=yes', /liba.*checksum/, 100);
        await enter(page, 'Focus', 'check*');
        await sees(page, '.facts', '350 samples');
        await followRow(page, 'view=functions&sort=comm', /job\?/, 500);
        await followRow(page, 'view=functions&sort=host', /web\*/, 500);
        await followRow(page, 'view=hosts', /eu,us/, 500);

        // This fakes the refusal of an aggregator of protocol 1.
        const json = { error: 'a newer pfleet sent a message of protocol 2' };
        await page.route(/api.*focus-dso/, (route) => route.fulfill({ status: 502, json }));
        await followRow(page, 'view=functions', /liba.*checksum/, 350);
    },

    async clones(page) {
        await sees(page, '.facts', '2 hosts');
        await followRow(page, 'view=compare&host=new&base-host=old', /parse$/, 24);
        await followRow(page, 'view=compare&host=new&base-host=old', /unnamed/, 5);
    },

    async turns(page) {
        await sees(page, '.readout', 'highest bar 1.00 cores');
        await sees(page, '.facts', /3 hosts.*1\.00 cores/);
        await seesBox(page, 3, 0.1, /Cart::total.*Total 0\.333 cores, 33\.33%/);
        await openTab(page, 'Functions');
        await sees(page, 'tr', /33\.33%0\.333.*Cart::total/);
        await sees(page, 'tr', /66\.67%0\.667.*serve/);
        await page.getByRole('combobox', { name: 'Rows' }).selectOption('host');
        await sees(page, 'tr', /33\.33%0\.333.*web3/);
        await openTab(page, 'Compare');
        await drag(page, 0.53, 0.97);
        await sees(page, 'tr', /base only.*web1/);
        await sees(page, 'tr', /new only.*web3/);
    },

    async makers(page) {
        await sees(page, '.readout', /cache-misses \(last-level.*Intel/);
        await sees(page, '.facts', /12K samples.*Intel/);
        await openTab(page, 'Functions');
        await sees(page, '.part', /12K samples.*Intel/);
        await sees(page, '.part', /1\.8K samples.*AMD/);
        await page.getByRole('link', { name: 'serve' }).last().click();
        await sees(page, '.facts', /1 host.*1\.8K samples.*AMD/);
        await sees(page, '.readout', /cache-misses \(L2.*AMD/);
        await enter(page, 'Processor', '');
        await sees(page, '.readout', 'Intel');
        await openTab(page, 'Compare');
        await drag(page, 0.53, 0.97);
        await sees(page, '.total', /100\/s → 100\/s.*Intel/);
        await sees(page, '.total', /10\.0\/s → 20\.0\/s.*AMD/);
        await openTab(page, 'Outliers');
        await sees(page, '.notice', /only .*Intel CPUs are looked at/);
    },

    async range(page) {
        await sees(page, '.facts', '0.700 cores');
        await sees(page, '.readout', 'highest bar 0.900 cores');
        await sees(page, '.axis', /^22:14:0022:14:15.*22:15:45$/);
        await drag(page, 0.97, 0.53);
        await sees(page, '.facts', /22:15:00 to 22:16:00 UTC.*0\.900 cores/);
        assert.equal((await runCommand(page)).period, 54e9);
        await drag(page, 0.1, 0.2);
        await sees(page, '.facts', /22:14:10 to 22:14:30 UTC.*0\.500 cores/);
        await page.keyboard.press('Shift+ArrowRight');
        await sees(page, '.facts', '22:14:10 to 22:14:40');
        await page.evaluate(() => history.go(-2));
        await sees(page, '.facts', '0.900 cores');
        await page.goForward();
        await page.reload();
        await sees(page, '.facts', '22:14:10 to 22:14:30');
        await page.getByRole('button', { name: 'Zoom in' }).click();
        await sees(page, '.readout', 'highest bar 0.500 cores');
    },

    async coarse(page) {
        await sees(page, '.readout', 'highest bar');
        assert.equal(await page.locator('.plot .bar').count(), 5);
        assert.equal(await page.locator('.plot .bar[style*="1px"]').count(), 5);
    },

    async comparison(page) {
        await openTab(page, 'Compare');
        await sees(page, '.message', 'Drag across the timeline');
        await drag(page, 0.53, 0.97);
        await sees(page, '.total', '0.500 cores → 0.900 cores per host');
        await sees(page, 'tr:has(.pill)', /\+0\.200.*×2\.00.*Cart::total/);
        await sees(page, 'tr:has(.pill)', /gone.*tcp_sendmsg/);
        await sees(page, 'tr:not(:has(.pill))', 'ssl3_read_bytes');
        const [{ total }] = (await runCommand(page)).events;
        assert.equal(total.ratio, 1.8);
        const least = (100 * total.detectable_ratio - 100).toFixed(1);
        await sees(page, '#view', `could have shown +${least}% in the total`);
        await page.getByRole('combobox', { name: 'As', exact: true }).selectOption('flame graph');
        await seesBox(page, 3, 0.97, /tcp_sendmsg.*gone/);
        await page.keyboard.down('Shift');
        await drag(page, 0.6, 0.7);
        await sees(page, '.facts', /Base.*22:15:10 to 22:15:30.*0\.900 cores/);
    },

    async filters(page) {
        await enter(page, 'Host', 'web*');
        await sees(page, '.facts', '2 hosts');
        await page.mouse.click(...(await flamePoint(page, 4, 0.5)));
        await seesBox(page, 4, 0.01, /ssl3_read_bytes.*60\.00%/);
        await page.keyboard.type('/tcp');
        await sees(page, '.found', '8.00%');
        await page.getByRole('combobox', { name: 'Event' }).selectOption('page-faults');
        await openTab(page, 'Functions');
        await sees(page, 'tr', /75\.00%.*Cart::total/);
        await enter(page, 'Host', '');
        await enter(page, 'Label', 'service=db');
        await sees(page, 'tr', /100\.00%.*ExecScan/);
        await enter(page, 'Host', 'app*');
        await sees(page, '#view .message', /Nothing to show.*no host matches 'app\*'/);
        await enter(page, 'Label', 'service');
        await sees(page, '#view [role=alert]', /names no label.*write --label/);
    },

    async keys(page) {
        const rows = page.getByRole('combobox', { name: 'Rows' });
        await openTab(page, 'Functions');
        await rows.selectOption('language');
        await sees(page, 'tr', /kernel$/);
        await enter(page, 'Language', 'kernel');
        await sees(page, 'tr', /100\.00%.*kernel$/);
        await enter(page, 'Language', '');
        await rows.selectOption('service');
        await page.getByRole('link', { name: 'shop', exact: true }).click();
        await sees(page, '#command', /flame .*--service shop/);
        await sees(page, '.facts', '1.00 cores');

        await enter(page, 'Service', '');
        await page.getByRole('combobox', { name: 'Add a filter' }).selectOption('Binary');
        await page.keyboard.type('libssl*\n');
        await sees(page, '.facts', '0.600 cores');
        await page.reload();
        await sees(page, '.field', /^Binary$/);
        assert.equal(await page.getByLabel('Executable', { exact: true }).isVisible(), false);
    },

    cpuTime: (page) => sees(page, '.facts', '10 samples of cpu-clock'),

    async counters(page) {
        await openTab(page, 'Counters');
        await sees(page, '.tile', /cache-misses.*Intel CPUs.*not supported on web2.*50\.00%web1/);
        await enter(page, 'Counter', 'ipc');
        await sees(page, '.tile', /ipc.*2web1.*0\.5db1/);
    },

    async outliers(page) {
        await openTab(page, 'Outliers');
        await sees(page, '.tile', /web7.*debug_log/);
        await page.getByRole('link', { name: 'debug_log' }).click();
        await sees(page, '.facts', /1 host.*5K samples/);
        await page.goBack();
        await page.getByRole('link', { name: 'web7' }).click();
        await sees(page, '#command', /flame .*--host web7/);
        await openTab(page, 'Compare');
        await enter(page, 'Base host', 'web*');
        await sees(page, '.total', '10K → 15K per host');
        await page.getByRole('combobox', { name: 'As', exact: true }).selectOption('flame graph');
        await seesBox(page, 0, 0.5, 'Total 10K → 15K per host');
    },

    async silence(page) {
        await sees(page, '.facts .warn', 'silent: web17');
        await openTab(page, 'Hosts');
        await sees(page, 'tbody tr:first-child', 'web17silent');
        await page.getByRole('button', { name: 'Host', exact: true }).click();
        await sees(page, 'tbody tr:last-child', 'web17');
    },

    async staleness(page) {
        await sees(page, '.facts', '3 hosts');
        /** @type {Promise<import('playwright-core').Route>} */
        const held = new Promise((hold) => page.route(/api\/flame.*db1/, hold));
        await enter(page, 'Host', 'db1');
        await page.locator('#view[aria-busy=true]').waitFor();
        const late = await (await held).fetch();
        await enter(page, 'Host', 'web*');
        await sees(page, '.facts', '2 hosts');
        await (await held).fulfill({ response: late });
        await page.evaluate(() => fetch('api/source'));
        await nextFrame(page);
        assert.match(await page.locator('.facts').innerText(), /2 hosts/);

        await page.route(/api/, (route) => route.abort());
        await page.getByRole('button', { name: 'Refresh' }).click();
        await sees(page, '#view [role=alert]', 'cannot reach the server');
    },

    async markup(page) {
        await seesBox(page, 2, 0.5, SCRIPT);
        await openTab(page, 'Hosts');
        await sees(page, 'tr', /team=<img src=x onerror=alert\(1\)>.*<i>it's<\/i><b>6/);
        await openTab(page, 'Functions');
        await page.getByRole('link', { name: SCRIPT }).click();
        await sees(page, '#command', '--focus');
        assert.equal((await runCommand(page)).frames.name[2], SCRIPT);
        assert.equal(await page.locator('body script, img, b, i').count(), 0);
    },
});
