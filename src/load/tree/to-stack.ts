// Turns the sources that were followed into a tree of stacks.
import { place, type Scopes } from '../../kube/placement.ts';
import { nameOf } from '../../model/object.ts';
import { problemAt } from '../../model/problem.ts';
import type { Stack } from '../../model/stack.ts';
import { InvalidSource, LoadMessages } from '../result/result.ts';
import { isOtherGenerator, unexpandedNote } from '../sources/other-generators.ts';
import type { LoadedSource, StackManifests } from '../sources/source.ts';
import type { SourceNode } from './follow-sources.ts';

type Level = StackManifests & Pick<LoadedSource, 'deployer' | 'releases'>;

interface StackOptions {
  readonly scopes: Scopes;
  readonly lenient?: boolean;
  readonly messages: LoadMessages;
}

export function toStack(name: string, level: Level, nodes: readonly SourceNode[], placing: StackOptions): Stack {
  const objects = level.manifests.map((manifest) => place(manifest, level, placing.scopes));
  if (placing.lenient) placing.messages.unread.push(...objects.filter(isOtherGenerator).map(unexpandedNote));
  const indexes = new Map(nodes.length > 0 ? level.manifests.map((manifest, index) => [manifest, index]) : []);
  const children = nodes.flatMap((node) => {
    const owner = objects[indexes.get(node.owner)!]!;
    if (node.source) {
      placing.messages.add(node.source.messages);
      return { ...toStack(owner.name, node.source, node.nodes, placing), owner };
    }
    const messages = new LoadMessages();
    const { code, message: why, defect, files } = node.unread;
    const message = `${nameOf(owner)} was not read: ${why}`;
    if (node.unread instanceof InvalidSource && !placing.lenient)
      messages.problems.push(problemAt(owner.origin, message));
    else
      messages.unread.push({
        code,
        message: `${message}.`,
        object: owner,
        origin: owner.origin,
        defect,
        files: [...files],
      });
    placing.messages.add(messages);
    return [];
  });
  return { name, deployer: level.deployer, namespace: level.namespace, objects, children, releases: level.releases };
}
