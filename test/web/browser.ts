// One headless browser for a test file. Any error in a page, a breach of its content policy included, fails the test.
import { chromium, type BrowserContextOptions, type Locator, type Page } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { findBrowser } from './find-browser.ts';

const browser = await chromium.launch({
  executablePath: findBrowser(),
  args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
afterAll(() => browser.close());

export async function visit(url: string, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, ...options });
  const errors: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => errors.push(String(error)));
  page.on('console', (message) => message.text().includes('Content Security Policy') && errors.push(message.text()));
  onTestFinished(async () => {
    await page.close();
    expect(errors).toEqual([]);
  });
  await page.goto(url);
  await page.locator('.masthead').waitFor();
  return page;
}

export const soon = <T>(read: () => Promise<T>) => expect.poll(read, { interval: 20 });
export const textOf = (locator: Locator) => soon(async () => (await locator.allTextContents()).join('\n'));
export const labelsOf = (locator: Locator) =>
  soon(() => locator.evaluateAll((all) => all.map((one) => one.getAttribute('aria-label')).sort()));

export const cardIn = (page: Page, label: string) =>
  page.locator('.card').getByRole('link', { name: label, exact: true });
export const detailsOf = (page: Page) => page.getByRole('complementary', { name: 'Details' });

/** Lists visual defects: overlapping boxes, a truncated label, or an arrow through a card or a note. */
export function clashesIn(page: Page): Promise<string[]> {
  return page.evaluate(() => {
    const boxes = [...document.querySelectorAll('.card, .label, .note')].map((element) => ({
      element,
      rect: element.getBoundingClientRect(),
      text: element.textContent,
    }));
    const clashes = boxes.flatMap(({ rect: a, text }, index) =>
      boxes
        .slice(index + 1)
        .filter(
          ({ rect: b }) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1,
        )
        .map((other) => `${text} is on ${other.text}`),
    );
    for (const words of document.querySelectorAll('.label > :last-child')) {
      if (words.scrollHeight > words.clientHeight + 1) clashes.push(`${words.textContent} is cut off`);
    }
    for (const shaft of document.querySelectorAll<SVGPathElement>('.canvas .shaft')) {
      const [matrix, link] = [shaft.getScreenCTM()!, shaft.parentElement!];
      const foreign = boxes.filter(({ element }) => element.getAttribute('href') !== link.getAttribute('href'));
      for (let along = 0; along < shaft.getTotalLength(); along += 8) {
        const { x, y } = shaft.getPointAtLength(along).matrixTransform(matrix);
        const hit = foreign.find(
          ({ rect }) => x > rect.left + 2 && x < rect.right - 2 && y > rect.top + 2 && y < rect.bottom - 2,
        );
        if (hit) clashes.push(`${link.getAttribute('aria-label')} runs through ${hit.text}`);
      }
    }
    return [...new Set(clashes)];
  });
}

/** Lists the text of each matching element whose content does not fit in it. */
export function cutOffIn(page: Page, selector: string): Promise<string[]> {
  return page.locator(selector).evaluateAll((all) => {
    const isCut = (one: Element) =>
      one.scrollWidth > one.clientWidth + 1 || (one.matches('.frame') && one.scrollHeight > one.clientHeight);
    return all.length === 0 ? ['nothing matches'] : all.filter(isCut).map((one) => one.textContent.slice(0, 80));
  });
}

/** Returns the lowest WCAG contrast ratio of the matching texts against their lanes. */
export function leastContrastIn(page: Page, selector: string): Promise<number> {
  return page.locator(selector).evaluateAll((all) => {
    const channelsOf = (colour: string) =>
      colour
        .match(/[\d.]+/g)!
        .slice(0, 3)
        .map((channel) => Number(channel) / 255);
    const luminanceOf = (channels: number[]) =>
      channels.reduce(
        (sum, value, index) =>
          sum + [0.2126, 0.7152, 0.0722][index] * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4),
        0,
      );
    const opacityOf = (one: Element | null): number =>
      one ? Number(getComputedStyle(one).opacity) * opacityOf(one.parentElement) : 1;
    const ratios = all.map((one) => {
      const ground = channelsOf(getComputedStyle(one.closest('.strip')!).backgroundColor);
      const ink = channelsOf(getComputedStyle(one).color).map(
        (value, index) => ground[index] + (value - ground[index]) * opacityOf(one),
      );
      const [a, b] = [ink, ground].map((channels) => luminanceOf(channels) + 0.05);
      return Math.max(a / b, b / a);
    });
    return all.length === 0 ? 0 : Math.min(...ratios);
  });
}
