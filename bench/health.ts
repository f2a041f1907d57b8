// Judges labelled live objects, with and without rules/. Each line of the file is {"expected", "object"}, where
// `expected` is Healthy, Degraded or Progressing. With --list, it also prints each verdict that differs from its label.
import { readFileSync } from 'node:fs';
import { healthOf } from '../src/app/health.ts';
import { shippedRules } from '../src/load/config/shipped-rules.ts';
import { LoadMessages } from '../src/load/result/result.ts';
import { savedManifestsIn } from '../src/load/yaml/manifests.ts';

const [file, flag] = process.argv.slice(2);
if (!file) throw new Error('Usage: npx tsx bench/health.ts SAMPLES.jsonl [--list]');
const samples = readFileSync(file, 'utf8').trim().split('\n');

for (const [title, rules] of Object.entries({ 'With rules/': shippedRules(), 'Without rules/': [] })) {
  console.log(title);
  const counts = {};
  for (const [index, sample] of samples.entries()) {
    const { expected, object: value } = JSON.parse(sample);
    const document = { value, origin: { file, line: index + 1 }, lineOf: () => index + 1 };
    const { object, state, reason } = healthOf(savedManifestsIn(document, new LoadMessages()), rules)[0]!;
    (counts[expected] ??= { ready: 0, unverified: 0, waiting: 0, failed: 0 })[state]++;
    const isAsLabelled =
      expected === 'Healthy'
        ? state === 'ready'
        : state === 'waiting' || (state === 'failed' && expected === 'Degraded');
    if (flag === '--list' && !isAsLabelled)
      console.log(`${index + 1} ${expected} ${object.type} is ${state}: ${reason}`);
  }
  console.table(counts);
}
