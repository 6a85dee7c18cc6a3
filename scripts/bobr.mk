# Caches the steps of a GNU Makefile. Include this file and put $(BOBR) before a command:
#
#	include bobr.mk
#
#	%.o: %.c util.h
#		$(BOBR) $(CC) $(CFLAGS) -c $< -o $@
#
# The rule's target is the declared output. Whatever the command reads is keyed, and so
# are the rule's prerequisites, except one called FORCE and those after a "|".
#
# BOBR_FLAGS    more flags for `bobr-realize exec`, such as --tool, --env or another --out
# BOBR_REALIZE  the program
#
# `make BOBR=` runs the same commands without the cache.

BOBR_REALIZE ?= bobr-realize
BOBR_FLAGS ?=

bobr_quote = '$(subst ','\'',$(1))'
bobr_inputs = $(foreach input,$(filter-out FORCE,$^),--in $(call bobr_quote,$(input)))

BOBR = >/dev/null $(BOBR_REALIZE) exec $(bobr_inputs) --out $(call bobr_quote,$@) $(BOBR_FLAGS) --
