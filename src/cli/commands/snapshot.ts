import { withClients, type ConnectionOptions } from '../../app/connect.ts';
import { takeSnapshot } from '../../engine/clients/take-snapshot.ts';
import { describeUnseen } from '../../kube/snapshot/snapshot.ts';
import { snapshotText } from '../../load/config/snapshot-file.ts';
import { replaceFile } from '../../load/files/replace-file.ts';
import { counted } from '../../model/phrases.ts';
import { printWarning } from '../terminal/output.ts';

const MOST_NAMED = 5;

interface Flags extends Pick<ConnectionOptions, 'kubeconfig' | 'context'> {
  readonly namespace?: readonly string[];
  readonly output?: string;
}

export async function run({ namespace: namespaces, output, ...connection }: Flags): Promise<number> {
  const data = await withClients(connection, ({ cluster, clock }, own) =>
    takeSnapshot(cluster, { clock, scopeOf: () => ({ namespaces }), fallbackNamespaces: [own] }),
  );
  if (output === undefined) process.stdout.write(snapshotText(data));
  else replaceFile(output, snapshotText(data));

  const unseen = data.unseen.filter(({ why }) => why !== 'not-asked').map(describeUnseen);
  const more = unseen.length > MOST_NAMED ? `, and ${unseen.length - MOST_NAMED} more under \`unseen\`` : '';
  if (unseen.length > 0)
    printWarning(`Could not see ${unseen.slice(0, MOST_NAMED).join(', ')}${more}. What is there stays assumed.`);
  const lists = Object.values(data.objects);
  console.error(`Read ${counted(lists.flat().length, 'object')} of ${counted(lists.length, 'kind')}.`);
  return 0;
}
