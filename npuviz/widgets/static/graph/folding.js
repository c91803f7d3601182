// Which partitions or cascades are folded into one box.
//
// `state.fold` names operators, not ids, so that it outlasts a change of schedule: a group is folded if
// `everything` is set, and each of its operators in `toggled` turns that round.

function groupOf({ support, schedule }, by, operator) {
  if (by === "partition")
    return support.partitions.find(({ id }) => id === support.operators[operator].partition);
  return schedule?.cascades[schedule.operators[operator].cascade];
}

export function canFold(app, by, operator) {
  return app.live && groupOf(app.state, by, operator)?.operators.length > 1;
}

export function isFolded(state, by, operator) {
  const { operators } = groupOf(state, by, operator);
  const isToggled = state.fold.toggled.some((other) => operators.includes(other));
  return state.fold.by === by && state.fold.everything !== isToggled;
}

export function toggleFold(app, by, operator) {
  const { operators } = groupOf(app.state, by, operator);
  const fold = app.state.fold.by === by ? app.state.fold : { by, everything: false, toggled: [] };
  const others = fold.toggled.filter((other) => !operators.includes(other));
  const toggled = others.length < fold.toggled.length ? others : [...others, operator];
  app.adjust({ fold: { ...fold, toggled } });
}
