#include "descriptor.h"

enum { FIRST_KIND = 1000, MOST_VALUES = 1 << 24 };
#define OF(kind) (FIRST_KIND + (kind))

static const struct rule {
    const char *text;
    enum kind kind;
    int name, type, role;
} rules[] = {
#define A(kind, name, number, type, role) {#name, kind, name, type, role},
#include "attributes.def"
};

static size_t size_of(int type) {
    switch (type) {
    case TYPE_BOOLEAN:
    case TYPE_CHAR: return 1;
    case TYPE_HANDLE:
    case TYPE_INT64:
    case TYPE_DOUBLE:
    case TYPE_POINTER:
    case TYPE_DESCRIPTOR: return 8;
    case TYPE_FRACTION: return 16;
    default: return 4;
    }
}

static struct descriptor **descriptors_in(struct attribute attribute) {
    return attribute.type == TYPE_DESCRIPTOR ? attribute.values : NULL;
}

struct descriptor *descriptor_create(enum kind kind) {
    return duplicate(&(struct descriptor){.users = 1, .kind = kind}, sizeof(struct descriptor));
}

static void free_values(struct attribute attribute) {
    for (int64_t i = 0; descriptors_in(attribute) && i < attribute.count; i++)
        descriptor_release(descriptors_in(attribute)[i]);
    free(attribute.values);
}

static void clear(struct descriptor *d) {
    while (d->count)
        free_values(d->attributes[--d->count]);
    free(d->attributes);
    d->attributes = NULL, d->is_final = false;
}

void descriptor_release(struct descriptor *d) {
    if (--d->users)
        return;
    clear(d);
    free(d);
}

static bool has_type(const struct rule *rule, int type) {
    return rule->type == ANY_TYPE || type == (rule->type >= FIRST_KIND ? TYPE_DESCRIPTOR : rule->type) ||
           (rule->type == TYPE_DOUBLE && type == TYPE_FLOAT) ||
           (rule->type == TYPE_FRACTION && type == TYPE_INT64);
}

int descriptor_set(struct descriptor *d, int name, int type, int64_t count, const void *values) {
    EXPECT(!d->is_final && count >= 0 && count <= MOST_VALUES && (values || !count));
    if (!count)
        return SUCCESS;
    const struct rule *rule = NULL;
    for (size_t i = 0; i < COUNT(rules) && !rule; i++)
        if (rules[i].name == name && rules[i].kind == d->kind)
            rule = &rules[i];
    EXPECT(!rule || has_type(rule, type));
    for (int64_t i = 0; type == TYPE_DESCRIPTOR && i < count; i++) {
        const struct descriptor *inner = ((struct descriptor *const *)values)[i];
        EXPECT(inner && inner->is_final);
        EXPECT(!rule || rule->type < FIRST_KIND || (rule->type == (int)OF(inner->kind) && count == 1));
    }
    struct attribute *grown = realloc(d->attributes, (d->count + 1) * sizeof *grown);
    REQUIRE_OR(grown, ALLOC_FAILED);
    d->attributes = grown;
    struct attribute new = {name, type,  rule ? rule->role : 0,
                            rule, count, duplicate(values, count * size_of(type))};
    REQUIRE_OR(new.values, ALLOC_FAILED);
    for (int64_t i = 0; descriptors_in(new) && i < count; i++)
        descriptors_in(new)[i]->users++;
    int place = 0;
    while (place < d->count && grown[place].name != name)
        place++;
    if (place < d->count)
        free_values(grown[place]);
    grown[place] = new, d->count = MAX(d->count, place + 1);
    return SUCCESS;
}

static int copy_into(struct descriptor *to, const struct descriptor *from) {
    EXPECT(to && to->kind == from->kind);
    if (to == from)
        return SUCCESS;
    clear(to);
    for (const struct attribute *a = from->attributes; a < from->attributes + from->count; a++)
        TRY(descriptor_set(to, a->name, a->type, a->count, a->values));
    to->is_final = true;
    return SUCCESS;
}

int descriptor_give(struct attribute attribute, int type, int64_t room, int64_t *count, void *values) {
    EXPECT(type == attribute.type && room >= 0);
    int64_t given = values ? MIN(room, attribute.count) : 0;
    SET_OPTIONAL(count, values && room ? given : attribute.count);
    for (int64_t i = 0; type == TYPE_DESCRIPTOR && i < given; i++)
        TRY(copy_into(((struct descriptor **)values)[i], descriptors_in(attribute)[i]));
    if (given && type != TYPE_DESCRIPTOR)
        memcpy(values, attribute.values, given * size_of(type));
    return SUCCESS;
}

int require_attributes(const struct descriptor *d) {
    for (size_t i = 0; i < COUNT(rules); i++)
        if (rules[i].kind == d->kind && rules[i].role & REQUIRED && !attribute_of(d, rules[i].name).count)
            return say_once("%s expects the attribute %s", called_function, rules[i].text), INVALID_VALUE;
    return SUCCESS;
}

int require_understood(const struct descriptor *d) {
    for (const struct attribute *a = d->attributes; a < d->attributes + d->count; a++) {
        if (!a->is_understood)
            return UNSUPPORTED("the attribute %d in a descriptor of type %d", a->name, d->kind);
        for (int64_t i = 0; descriptors_in(*a) && i < a->count; i++)
            TRY(require_understood(descriptors_in(*a)[i]));
    }
    return SUCCESS;
}

struct attribute attribute_of(const struct descriptor *d, int name) {
    for (int i = 0; i < d->count; i++)
        if (d->attributes[i].name == name)
            return d->attributes[i];
    return (struct attribute){name, ANY_TYPE};
}

double number_at(struct attribute a, int64_t index, double otherwise) {
    if (index >= a.count)
        return otherwise;
    switch (a.type) {
    case TYPE_BOOLEAN: return ((const uint8_t *)a.values)[index] != 0;
    case TYPE_INT64: return ((const int64_t *)a.values)[index];
    case TYPE_FLOAT: return ((const float *)a.values)[index];
    case TYPE_DOUBLE: return ((const double *)a.values)[index];
    case TYPE_FRACTION:
        return (double)((const int64_t *)a.values)[2 * index] / ((const int64_t *)a.values)[2 * index + 1];
    default: return ((const int32_t *)a.values)[index];
    }
}
