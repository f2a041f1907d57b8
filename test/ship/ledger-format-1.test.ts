// The fixture is what a release stored. It is never written again: a new format gets a migration, and a fixture of its own.
import { expect, test } from 'vitest';
import { Requests } from '../../src/engine/clients/requests.ts';
import { readRevision } from '../../src/engine/ledger/read-ledger.ts';
import { desiredIn } from '../../src/revision/revision.ts';
import { ID, Rig } from '../engine/rig.ts';
import stored from './ledger-format-1.json' with { type: 'json' };

async function restored(): Promise<Rig> {
  const rig = new Rig();
  for (const object of stored) await rig.cluster.apply(rig.address(object.kind, object.metadata.name), object);
  return rig;
}

test('a ledger of format 1 opens whole', async () => {
  const rig = await restored();
  const ledger = (await rig.ledger())!;
  expect(ledger.head.revisions.map(({ number, outcome }) => `${number} ${outcome}`)).toEqual(['1 ready', '2 timeout']);
  expect(ledger.revision.entries.map(({ object, tombstone }) => [object.name, tombstone])).toEqual([
    ['settings', undefined],
    ['client', undefined],
    ['once', undefined],
    ['legacy', true],
  ]);
  const first = await readRevision(new Requests(rig.site), ID, ledger, 1);
  expect(first!.entries[0].object.body.data).toEqual({ version: '1' });
});

test('its run resumes: the tombstone goes, the Job stays done, and the stored rule orders the teardown', async () => {
  const rig = await restored();
  const { result, prepared } = await rig.apply(desiredIn((await rig.ledger())!.revision));
  expect([result, prepared.revision.number]).toEqual(['ready', 2]);
  expect([...rig.names('Service'), ...rig.names('Job')]).toEqual([]);
  rig.log();
  await rig.delete();
  expect(rig.log('gone')).toEqual(['gone client', 'gone settings']);
});
