// What the browser tests share: the Chromium on PATH, and pages that must log no error.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** @import { Page } from 'playwright-core' */

const ROW_HEIGHT = 20;

export function launch() {
    return chromium.launch({
        executablePath: execFileSync('sh', ['-c', 'command -v chromium'], {
            encoding: 'utf8',
        }).trim(),
        args: [
            '--disable-gpu',
            '--disable-quic',
            '--disable-background-networking',
            '--disable-component-update',
        ],
    });
}

/**
 * Runs the scenario that the command line names, on the URL that follows. It fails if the page
 * throws, opens a dialog, breaks its security policy or asks anything of another origin.
 * @param {Record<string, (page: Page) => Promise<void>>} scenarios
 */
export async function runScenario(scenarios) {
    const [name, url] = process.argv.slice(2);
    const browser = await launch();
    /** @type {string[]} */
    const faults = [];

    try {
        const page = await browser.newPage({
            viewport: { width: 1200, height: 800 },
            timezoneId: 'UTC',
        });
        page.setDefaultTimeout(Number(process.env.WAIT_SECONDS ?? 30) * 1000);
        page.on('pageerror', (error) => faults.push(error.message));
        page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
        page.on(
            'console',
            (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()),
        );
        page.on(
            'request',
            (sent) => new URL(sent.url()).host !== new URL(url).host && faults.push(sent.url()),
        );
        await page.goto(url);
        await scenarios[name](page);
    } finally {
        await browser.close();
        assert.deepEqual(faults, []);
    }
}

/**
 * Waits until such an element is shown with this text in it.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} text
 */
export async function sees(page, selector, text) {
    try {
        await page.locator(selector, { hasText: text }).first().waitFor();
    } catch {
        assert.fail(
            `expected ${text} in ${selector}: ${await page.locator(selector).allTextContents()}`,
        );
    }
}

/**
 * A point of the flame graph, for the mouse.
 * @param {Page} page
 * @param {number} depth
 * @param {number} share of the width, from the left
 * @returns {Promise<[number, number]>}
 */
export async function flamePoint(page, depth, share) {
    await page.locator('canvas').waitFor();
    await nextFrame(page);
    const box = await page.locator('canvas').boundingBox();
    assert.ok(box);
    return [box.x + share * box.width, box.y + (depth + 0.5) * ROW_HEIGHT];
}

/** @param {Page} page */
export function nextFrame(page) {
    return page.evaluate(
        () => new Promise((done) => requestAnimationFrame(() => setTimeout(done))),
    );
}

/**
 * Zooms to each of the boxes named checksum in the scene "lookalikes", and comes back to them.
 * @param {Page} page
 * @param {() => Promise<unknown>} reload
 */
export async function checkNamesakes(page, reload) {
    await page.mouse.click(...(await flamePoint(page, 3, 0.35)));
    await seesBox(page, 3, 0.01, /checksum.*libb\.so/);
    const link = page.url();
    await reload();
    await seesBox(page, 3, 0.02, /checksum.*libb\.so/);
    await page.keyboard.press('Escape');
    await seesBox(page, 1, 0.99, 'jobs');
    await page.mouse.click(...(await flamePoint(page, 3, 0.13)));
    await seesBox(page, 3, 0.99, /checksum.*liba\.so/);
    await page.evaluate(() => history.go(-2));
    await seesBox(page, 3, 0.98, /checksum.*libb\.so/);

    // A box that is gone, or a bare name that several have, never leads to a namesake.
    for (const last of ['user/libc.so/checksum', 'checksum']) {
        await page.goto(link.replace('user/libb.so/checksum', last));
        await sees(page, '.flame .notice', 'is not in this graph');
        await seesBox(page, 3, 0.99, 'main.(*Cart).Total');
        await page.goto(link.replace('user/shop/main', 'main'));
        await page.locator('.flame .notice').waitFor({ state: 'hidden' });
        await seesBox(page, 3, 0.97, /checksum.*libb\.so/);
    }
}

/**
 * Points at a box, and expects this text in its tooltip.
 * @param {Page} page
 * @param {number} depth
 * @param {number} share
 * @param {string | RegExp} text
 */
export async function seesBox(page, depth, share, text) {
    await page.mouse.move(...(await flamePoint(page, depth, share)));
    await sees(page, '.tooltip', text);
}
