// The mistakes that a new user makes on the command line.
import { expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { asYaml, configMap } from '../engine/objects.ts';

const cwd = folderWith({
  'app.yaml': asYaml([configMap('page')]),
  'a/helmfile.yaml': 'releases: []\n',
  'b/helmfile.yaml': 'releases: []\n',
});

test.concurrent.for([
  ['check app.yaml --root nowhere', "argument 'nowhere' is invalid. There is no such folder."],
  ['list -o json', 'use --format'],
  ['diff shop', 'use `tideway plan'],
  ['apply -f app.yaml', "missing required argument 'name'\n(as in `tideway apply NAME -f"],
  ['apply shop', "required option '-f"],
  ['apply Shop -f app.yaml', "'Shop' is invalid"],
  ['status Shop', "'Shop' is invalid"],
  ['why', "missing required argument 'target'"],
  ['delete shop -f a', 'either a name or -f'],
  ['delete -f a -f b', 'a with b is not a helmfile'],
])('`tideway %s` is refused with the cause', async ([line, message], { expect }) => {
  expect(await tideway(line.split(' '), { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('check takes its path after -f, as apply does', async () => {
  expect(await tideway(['check', '-f', 'app.yaml'], { cwd })).toEqual(await tideway(['check', 'app.yaml'], { cwd }));
});
