import { place, type Destination, type Scopes } from '../../kube/placement.ts';
import { nameOf, type Manifest } from '../../model/object.ts';
import { problemAt } from '../../model/problem.ts';
import type { DeployerName, Stack } from '../../model/stack.ts';
import { InvalidSource } from '../result/errors.ts';
import { LoadMessages } from '../result/messages.ts';
import type { SourceNode } from './follow-sources.ts';

interface Level extends Destination {
  readonly deployer: DeployerName;
  readonly manifests: readonly Manifest[];
}

interface StackOptions {
  readonly scopes: Scopes;
  readonly lenient: boolean;
  readonly messages: LoadMessages;
}

export function toStack(name: string, level: Level, nodes: readonly SourceNode[], placing: StackOptions): Stack {
  const objects = level.manifests.map((manifest) => place(manifest, level, placing.scopes));
  const indexes = new Map(nodes.length > 0 ? level.manifests.map((manifest, index) => [manifest, index]) : []);
  const children = nodes.flatMap((node) => {
    const owner = objects[indexes.get(node.owner)!]!;
    if (node.source) {
      placing.messages.add(node.source.messages);
      return { ...toStack(owner.name, node.source, node.nodes, placing), owner };
    }
    const messages = new LoadMessages();
    const { code, message: why } = node.unread;
    const message = `${nameOf(owner)} was not read: ${why}`;
    if (node.unread instanceof InvalidSource && !placing.lenient)
      messages.problems.push(problemAt(owner.origin, message));
    else messages.unread.push({ code, message: `${message}.`, object: owner, origin: owner.origin });
    placing.messages.add(messages);
    return [];
  });
  return { name, deployer: level.deployer, namespace: level.namespace, objects, children };
}
