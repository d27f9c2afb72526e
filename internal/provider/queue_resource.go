package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type plainQueueModel struct {
	namedModel
	Settings     []queueSettingsModel `tfsdk:"settings"`
	Type         types.String         `tfsdk:"type"`
	ForceDestroy types.Bool           `tfsdk:"force_destroy"`
	AllowRebuild types.Bool           `tfsdk:"allow_rebuild"`
	Pending      types.String         `tfsdk:"pending"`
	Timeouts     timeouts.Value       `tfsdk:"timeouts"`
}

type queueSettingsModel struct {
	argumentsModel
	Durable    types.Bool `tfsdk:"durable"`
	AutoDelete types.Bool `tfsdk:"auto_delete"`
}

func newQueueResource() func() resource.Resource {
	blocks := tfkit.TimeoutsBlock(context.Background())
	blocks["settings"] = tfkit.OneBlock("The declaration.", withArguments(
		"The queue's arguments. The broker's own are sent with the type that it wants, and any other as a string.",
		map[string]schema.Attribute{
			"durable":     tfkit.Flag(false, "Whether the queue survives a restart of the broker. Defaults to `false`."),
			"auto_delete": tfkit.Flag(false, "Whether the broker deletes the queue when its last consumer leaves. Defaults to `false`."),
		}))
	return tfkit.NewObjectResource[plainQueueModel](tfkit.ObjectType{Name: "queue", Naming: byName, Schema: schema.Schema{
		MarkdownDescription: "A queue or stream with free-form arguments. A change of settings rebuilds it in place and keeps its bindings. " +
			"The messages of a stream or an auto-delete queue cannot be carried over, so those must be empty or have `force_destroy`.",
		Blocks: blocks,
		Attributes: withName("queue", tfkit.NewName("queue"), map[string]schema.Attribute{
			"type": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The queue's type. Without an `x-queue-type` argument, a new queue takes the vhost's default and an existing one keeps its type.",
			},
			"force_destroy": forceDestroyAttribute(queueInUse),
			"allow_rebuild": allowRebuildAttribute(),
			"pending":       pendingAttribute(),
		}),
	}})
}

var withoutQueueType = topology.Table{topology.ArgQueueType: ""}

func (m *plainQueueModel) Label() string { return m.label("queue") }

// queue returns the declaration. Its type is "" while it is not known.
func (m *plainQueueModel) queue() topology.Queue {
	s := tfkit.Only(m.Settings)
	arguments := s.table(topology.AsQueueArgument)
	kind, _ := arguments[topology.ArgQueueType].Text()
	return topology.Queue{
		Vhost: m.key().Vhost, Name: m.key().Name, Type: topology.QueueType(cmp.Or(kind, m.Type.ValueString())),
		Durable: s.Durable.ValueBool() || s.Durable.IsUnknown(), AutoDelete: s.AutoDelete.ValueBool(), Arguments: arguments.With(withoutQueueType),
	}
}

func (m *plainQueueModel) path(field string) path.Path {
	if field == topology.FieldDurable || field == topology.FieldAutoDelete {
		return tfkit.InBlock("settings", strings.ReplaceAll(field, "-", "_"))
	}
	return tfkit.InBlock("settings", tfkit.Only(m.Settings).attribute())
}

func (m *plainQueueModel) Validate(diags *diag.Diagnostics) {
	m.Settings[0].validate(m.path(""), diags)
	q := m.queue()
	problems := topology.CheckQueue(q, topology.Version{})
	if q.Type != "" {
		problems = append(problems, checkQueueType(topology.ArgQueueType, string(q.Type))...)
	}
	reportLeniently(diags, problems, m.path)
}

func checkQueueType(field, kind string) topology.Problems {
	// Plugins add types, and name them after their modules.
	if strings.HasPrefix(kind, "rabbit_") {
		return nil
	}
	return topology.CheckChoice(field, kind, "classic", "quorum", "stream")
}

// check applies the rules that depend on the broker's version or the vhost, and returns the queue with its type.
func (m *plainQueueModel) check(ctx context.Context, c tfkit.Call) (topology.Queue, error) {
	q := m.queue()
	said := topology.CheckQueue(q, topology.Version{}).Below(topology.Harmful)
	var info broker.Info
	err := change.Together(
		func() (err error) { info, err = c.Client.Info(ctx); return err },
		func() (err error) {
			switch {
			case q.Type != "" || !q.Arguments.Known():
			case !q.Durable || q.AutoDelete:
				q.Type = topology.Classic
			default:
				q.Type, err = c.Client.DefaultQueueType(ctx, q.Vhost)
			}
			return err
		},
	)
	problems := topology.CheckQueue(q, info.Version)
	if c.Client.HasWritten() {
		problems = problems.AtLeast(topology.Refused)
	}
	reportLeniently(c.Diags, problems.Except(said), m.path)
	return q, err
}

func (m *plainQueueModel) Plan(ctx context.Context, c tfkit.Call, prior *plainQueueModel) {
	s := &m.Settings[0]
	arguments := s.table(topology.AsQueueArgument)
	m.Pending, m.Type = types.StringNull(), types.StringUnknown()
	if kind := arguments[topology.ArgQueueType]; kind.Known() {
		m.Type = types.StringValue(kind.Spelling())
	} else if prior != nil && arguments.Known() {
		m.Type = prior.Type
	}
	if prior != nil && prior.Type.IsNull() && m.queue().Type == prior.queue().Type {
		m.Type = prior.Type // The state was upgraded and not refreshed.
	}
	if prior != nil && m.queue().Type == prior.queue().Type && s.sameAs(tfkit.Only(prior.Settings).argumentsModel, topology.AsQueueArgument, withoutQueueType) {
		s.argumentsModel = tfkit.Only(prior.Settings).argumentsModel
	}
	if !c.Advising() || !tfkit.Known(m.Vhost, m.Name) {
		return
	}
	q := m.queue()
	if prior == nil || m.changes(prior) {
		var err error
		// The vhost may be made by this same apply; Create checks again.
		if q, err = m.check(ctx, c); tfkit.Failed(c.Diags, path.Empty(), broker.IgnoreNotFound(err), "check %s", m.Label()) || c.Diags.HasError() {
			return
		}
		if prior != nil {
			m.planChange(ctx, c, prior, q)
		}
	}
	planned := plannedQueue{Queue: q, isNew: prior == nil, changes: prior == nil || m.changes(prior), allBindings: true}
	planWorkQueue(ctx, c.Session, q, planned.changes, m.path, c.Diags)
	planDeadLetters(ctx, c.Session, planned, m.path(topology.DeadLetterExchange.Argument()), c.Diags)
}

func (m *plainQueueModel) changes(prior *plainQueueModel) bool {
	a, b := tfkit.Only(m.Settings), tfkit.Only(prior.Settings)
	return !a.Durable.Equal(b.Durable) || !a.AutoDelete.Equal(b.AutoDelete) || !a.Arguments.Equal(b.Arguments) || !a.ArgumentsJSON.Equal(b.ArgumentsJSON)
}

func (m *plainQueueModel) planChange(ctx context.Context, c tfkit.Call, prior *plainQueueModel, want topology.Queue) {
	had, err := c.Client.View().Queue(ctx, want.Vhost, want.Name)
	switch {
	case err != nil || len(had.Differences(want)) == 0:
	case change.CanCarry(had, want):
		planRebuild(ctx, c.Session, had, want, m.AllowRebuild.ValueBool() || m.AllowRebuild.IsUnknown() || isRebuilding(prior.Pending), m.path, c.Diags)
	default:
		c.Diags.AddAttributeWarning(m.path(had.Differences(want)[0]), fmt.Sprintf("Queue %q will be deleted and declared anew", want.Name),
			"Messages cannot be carried out of an auto-delete queue, nor into or out of a stream. Its bindings are kept. Apply refuses if it is in use, unless force_destroy was applied first.")
		prior.PlanRemoval(ctx, c)
	}
}

func (m *plainQueueModel) PlanRemoval(ctx context.Context, c tfkit.Call) {
	planQueueRemoval(ctx, c.Session, m.key(), m.ForceDestroy.ValueBool(), c.Diags)
	if c.MayReturn {
		mayReturn.Set(ctx, c.Private, true, c.Diags)
	}
}

func (m *plainQueueModel) Read(ctx context.Context, c tfkit.Call, from broker.Catalog) error {
	o, err := change.ObserveIn(ctx, from, m.key().Vhost, m.key().Name)
	if err != nil {
		return err
	}
	m.ForceDestroy, m.AllowRebuild, m.Pending = tfkit.OrFalse(m.ForceDestroy), tfkit.OrFalse(m.AllowRebuild), types.StringNull()
	if o.Rebuilding {
		m.Pending = types.StringValue(pendingRebuild)
	}
	if o.Missing {
		return nil
	}
	s, arguments := tfkit.Only(m.Settings), o.Arguments
	if s.table(topology.AsText)[topology.ArgQueueType].IsSet() || m.ID.IsNull() && o.Type != topology.Classic {
		arguments = o.DeclareArguments()
	}
	s.refresh(arguments, topology.AsQueueArgument)
	s.Durable, s.AutoDelete = types.BoolValue(o.Durable), types.BoolValue(o.AutoDelete)
	m.Settings, m.Type = []queueSettingsModel{s}, types.StringValue(string(o.Type))
	for key, meant := range s.table(topology.AsQueueArgument) {
		if stored := arguments[key]; stored != meant {
			c.Diags.AddWarning(fmt.Sprintf("Queue %q has %s as a string", o.Name, key), fmt.Sprintf(
				"The broker holds %s, and acts only on %s. Move the arguments to arguments_json to rebuild the queue with the right type.", stored, meant))
		}
	}
	return nil
}

func (m *plainQueueModel) Create(ctx context.Context, c tfkit.Call) error {
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Create, tfkit.OtherTimeout, c.Diags)
	defer cancel()
	declared := m.queue() // With no type, as an application would declare it.
	check := func() error {
		q, err := m.check(ctx, c)
		m.Type, m.Pending = types.StringValue(string(q.Type)), types.StringNull()
		if err == nil && c.Diags.HasError() {
			err = errors.New("the broker would refuse its settings")
		}
		return err
	}
	err := c.Change.UnlessLadderTaken(ctx, declared, func() error { return c.Change.CreateQueue(ctx, declared, nil, check) })
	m.ForceDestroy = guardedIfTainted(m.ForceDestroy, err)
	return err
}

func (m *plainQueueModel) Update(ctx context.Context, c tfkit.Call, prior plainQueueModel) error {
	if !m.changes(&prior) && !isRebuilding(prior.Pending) {
		return nil
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Update, tfkit.UpdateTimeout, c.Diags)
	defer cancel()
	had, err := c.Client.Queue(ctx, m.key().Vhost, m.key().Name)
	if broker.IgnoreNotFound(err) != nil {
		return err
	}
	want := m.queue()
	want.Type = cmp.Or(want.Type, had.Type)
	if reportLeniently(c.Diags, topology.CheckQueue(want, topology.Version{}).AtLeast(topology.Refused), m.path); c.Diags.HasError() {
		return nil
	}
	return c.Change.UnlessLadderTaken(ctx, want, func() error {
		if change.CanCarry(had, want) {
			return c.Change.Rebuild(ctx, want, m.AllowRebuild.ValueBool())
		}
		return c.Change.ReplaceQueue(ctx, want, prior.ForceDestroy.ValueBool() && m.ForceDestroy.ValueBool())
	})
}

func (m *plainQueueModel) Delete(ctx context.Context, c tfkit.Call) error {
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Delete, tfkit.OtherTimeout, c.Diags)
	defer cancel()
	if !keepBindings(ctx, c.Session, c.Private, m.key(), nil, c.Diags) {
		return nil
	}
	return c.Change.RemoveQueue(ctx, removal(m.key(), m.ForceDestroy))
}
