"""Agent trials: does a model solve tasks better through SQL or through files?"""
