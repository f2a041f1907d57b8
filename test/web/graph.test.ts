import { expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { asYaml, configMap, object, wave } from '../engine/objects.ts';

const graphOf = async (objects: unknown[], ...flags: string[]) => {
  const { code, stdout, stderr } = await tideway(['graph', '-', ...flags], {
    input: asYaml(objects),
    cwd: folderWith({}),
  });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
};

const QUORUM = [
  configMap('a'),
  configMap('b'),
  configMap('c', { ...wave(1), 'tideway.dev/apply-needs': '1 of ConfigMap/*' }),
];

test('Mermaid has a box for each step, and a quorum on its arrows', async () => {
  expect(await graphOf(QUORUM, '--as', 'argocd')).toMatchInlineSnapshot(`
    "flowchart BT
      subgraph step0["wave 0"]
        n0["ConfigMap<br>default/a"]
        n1["ConfigMap<br>default/b"]
      end
      subgraph step1["wave 1"]
        n2["ConfigMap<br>default/c"]
      end
      step1 ==> step0
      n2 -->|"1 of 2"| n0
      n2 -->|"1 of 2"| n1
    "
  `);
});

test('DOT draws the teardown in its own order', async () => {
  expect(await graphOf(QUORUM, '--as', 'argocd', '--format', 'dot', '--phase', 'teardown')).toMatchInlineSnapshot(`
    "digraph "teardown" {
      graph [rankdir=BT, compound=true, newrank=true, labelloc=b];
      node [shape=box, style=rounded];
      subgraph cluster_step0 {
        label="wave 1";
        n0 [label="ConfigMap\\ndefault/c"];
      }
      subgraph cluster_step1 {
        label="wave 0";
        n1 [label="ConfigMap\\ndefault/a"];
        n2 [label="ConfigMap\\ndefault/b"];
      }
      n1 -> n0 [ltail=cluster_step1, lhead=cluster_step0, penwidth=2];
      n1 -> n0 [style=dashed];
      n2 -> n0 [style=dashed];
    }
    "
  `);
});

test('a deadlock is drawn in red, through nested stacks, and the command still succeeds', async () => {
  const { code, stdout } = await tideway(['graph', 'examples/suite/wave-140.yaml', '--format', 'dot']);
  const red = [...stdout.matchAll(/(n\d+) -> (n\d+) \[.*color=/g)];
  expect(code).toBe(0);
  expect(red).toHaveLength(4);
  expect(red.map((edge) => edge[1]).sort()).toEqual(red.map((edge) => edge[2]).sort());
  expect(stdout).toContain('label="inside Application suite"');
});

test('a name cannot break out of its label, in either format', async () => {
  const roles = [object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'a"];<b>`\\N&')];
  expect(await graphOf(roles)).toContain('n0["ClusterRole<br>a#34;#93;#59;#60;b#62;#96;#92;N#38;"]');
  expect(await graphOf(roles, '--format', 'dot')).toContain('n0 [label="ClusterRole\\na\\"];<b>`\\\\N&amp;"];');
});
