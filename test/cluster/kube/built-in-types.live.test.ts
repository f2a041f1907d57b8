import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { BUILT_IN_TYPES } from '../../../src/kube/built-in-types.ts';
import { typeOf } from '../../../src/model/object.ts';
import { cluster, plane } from '../../control-plane/live.ts';
import { findProgram } from '../../control-plane/programs.ts';

/** The port does not carry short names. */
function shortNamesOf({ group, version, plural }) {
  const path = group === '' ? `/api/${version}` : `/apis/${group}/${version}`;
  const answer = execFileSync(findProgram('kubectl'), ['--kubeconfig', plane.kubeconfig, 'get', '--raw', path]);
  return JSON.parse(String(answer)).resources.find(({ name }) => name === plural).shortNames ?? [];
}

test('the table of built-in types is what a real server stores', async () => {
  const { types } = await cluster.discover();
  // Other tests leave their own kinds behind.
  const definitions = await cluster.list({ type: types.find(({ kind }) => kind === 'CustomResourceDefinition') });
  const custom = new Set(definitions.items.map(({ spec }) => spec.group));
  const served = types
    .filter(({ group }) => !custom.has(group) && /^[^.]*$|\.k8s\.io$/.test(group))
    .flatMap(({ verbs, ...type }) => (verbs.includes('watch') ? [{ ...type, shortNames: shortNamesOf(type) }] : []));
  const byType = (list) => Object.fromEntries(list.map((type) => [typeOf(type), type]));
  expect(byType(BUILT_IN_TYPES)).toEqual(byType(served));
});
