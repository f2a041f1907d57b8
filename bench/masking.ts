// How the CPU time of masking grows with the Secrets and the text. Ten times both should cost about ten times as much.
// From the project's root: npm run bench -- masking
import { createHash } from 'node:crypto';
import { maskerOf } from '../src/kube/secrets/maskers.ts';

const [SMALL, LARGE] = [2000, 20_000];
const RUNS = 5;
/** Quadratic growth would give 100. */
const MOST_RATIO = 30;

const digest = (text: string) => createHash('md5').update(text).digest('hex');
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');
const urls = (count: number, seed: string) => lines(count, (index) => `https://${digest(seed + index).slice(0, 20)}`);
const settings = (count: number) => lines(count, (index) => `key${index}: ${digest(`${index}`)}`);

/** For a size, a Secret's value and the text to mask. */
const SHAPES: Record<string, (size: number) => [value: string, text: string]> = {
  'lines that start alike': (size) => [urls(size, 'a'), urls(size, 'b')],
  'a value that is quoted whole, in JSON': (size) => [urls(size, 'a'), JSON.stringify(urls(size, 'a'))],
  'a file of settings': (size) => [settings(size), urls(size, 'b')],
  'a value that nearly matches everywhere': (size) => [`${'a'.repeat(size * 10)}b`, 'a'.repeat(size * 30)],
  'separators and escapes alone': (size) => ['a=b:"c@://<'.repeat(size), '\\\\%25+&amp;\n'.repeat(size)],
};

function cpuTime([value, text]: [string, string]): number {
  const times = Array.from({ length: RUNS }, () => {
    const start = process.cpuUsage();
    maskerOf([{ stringData: { value } }])(text);
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000;
  });
  return times.sort((a, b) => a - b)[RUNS >> 1]!;
}

const rows = Object.entries(SHAPES).map(([name, shape]) => {
  const [large, small] = [cpuTime(shape(LARGE)), cpuTime(shape(SMALL))];
  if (large / small > MOST_RATIO) process.exitCode = 1;
  const ratio = +(large / small).toFixed(1);
  return [name, { [`${SMALL}, ms`]: Math.round(small), [`${LARGE}, ms`]: Math.round(large), ratio }];
});
console.table(Object.fromEntries(rows));
